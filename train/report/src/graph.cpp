#include "reel/report/graph.h"

#include <optional>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/tracer.h"
#include "reel/nn/inspection.h"
#include "reel/nn/scope_path.h"

namespace reel {
namespace {

using Kind = Graph::Kind;
using Node = Graph::Node;
using LayerKinds = std::map<std::string, std::string>;

// Follows values by their storage rather than by the tape, which knows nothing of frozen layers.
class GraphTracer final : Tracer {
 public:
  GraphTracer() : Tracer(/*hears_dry_runs=*/true) {}

  void add(Kind kind, std::string name, std::string layer, const Tensor& value,
           std::vector<std::int64_t> inputs = {}) {
    nodes.push_back(
        {kind, std::move(name), std::move(layer), value.shape(), value.dtype(), std::move(inputs)});
    values_.push_back(value);
  }

  void add_state(const nn::Model& model) {
    std::map<std::string, Tensor> buffers = model.state_dict();
    for (const auto& [name, parameter] : model.named_parameters()) {
      add(parameter.requires_grad() ? Kind::parameter : Kind::frozen, name,
          scope_path::parent(name), parameter.value());
      buffers.erase(name);
    }
    for (const auto& [name, value] : buffers) {
      add(Kind::frozen, name, scope_path::parent(name), value);
    }
  }

  // The last node to give this very view; else, for a view that no op made, its storage's first.
  std::int64_t source_of(const Tensor& value) {
    std::optional<std::int64_t> alias;
    for (std::int64_t i = std::ssize(values_) - 1; i >= 0; --i) {
      if (values_[i].is_set_to(value)) return i;
      if (values_[i].is_alias_of(value)) alias = i;
    }
    if (alias) return *alias;
    add(Kind::constant, "constant", running_path(), value);
    return std::ssize(nodes) - 1;
  }

  std::vector<Node> nodes;
  LayerKinds layer_kinds;

 private:
  void end_op(const Op& op) override {
    std::vector<std::int64_t> sources;
    for (const Tensor& input : op.inputs) {
      if (input.defined()) sources.push_back(source_of(input));
    }
    for (const Tensor& output : op.outputs) {
      add(Kind::op, std::string(op.name), running_path(), output, sources);
      for (const auto& [name, value] : op.attributes) nodes.back().attributes.emplace(name, value);
    }
    for (const Layer& layer : layers) layer_kinds.emplace(layer.path, layer.kind);
  }

  std::string running_path() const { return layers.empty() ? "" : std::string(layers.back().path); }

  std::vector<Tensor> values_;  // one for each node
};

// Drops unused parameters, and the ops that a user's op ran to compute its own result.
std::vector<Node> leading_to_outputs(std::vector<Node> nodes) {
  std::vector<bool> needed(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i].kind == Kind::input || nodes[i].kind == Kind::output) needed[i] = true;
    if (!needed[i]) continue;
    for (const std::int64_t input : nodes[i].inputs) needed[input] = true;
  }
  std::vector<Node> kept;
  std::vector<std::int64_t> place(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!needed[i]) continue;
    place[i] = std::ssize(kept);
    for (std::int64_t& input : nodes[i].inputs) input = place[input];
    kept.push_back(std::move(nodes[i]));
  }
  return kept;
}

std::optional<std::string> scope_of_parameters(const Node& op, const std::vector<Node>& nodes) {
  std::optional<std::string> scope;
  for (const std::int64_t input : op.inputs) {
    const Node& source = nodes[input];
    if (source.kind != Kind::parameter && source.kind != Kind::frozen) continue;
    scope = scope_path::common(scope.value_or(source.layer), source.layer);
  }
  return scope;
}

// A layer that is a plain struct does not say when it runs. So an op goes to the scope of its
// parameters, and the ops between two such go to the scope that those two share.
void place_in_plain_layers(std::vector<Node>& nodes, const LayerKinds& announced) {
  const auto move_down = [&](Node& node, std::string scope) {
    while (!scope.empty() && announced.contains(scope)) scope = scope_path::parent(scope);
    if (scope_path::is_within(scope, node.layer)) node.layer = std::move(scope);
  };
  std::optional<std::size_t> previous;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto scope = scope_of_parameters(nodes[i], nodes);
    if (!scope || nodes[i].kind != Kind::op) continue;
    move_down(nodes[i], *scope);
    for (std::size_t between = previous.value_or(i) + 1; between < i; ++between) {
      move_down(nodes[between], scope_path::common(nodes[previous.value_or(i)].layer, *scope));
    }
    previous = i;
  }
}

}  // namespace

Graph::Graph(const nn::Model& model, const Tensor& batch) : Graph(model, std::vector{batch}) {}

Graph::Graph(const nn::Model& model, const std::vector<Tensor>& inputs) {
  // In a context of its own, the dry run stays out of the caller's memory figures and limit.
  const Context scratch({.threads = Context::current().threads()});
  const nn::DryRun dry_run(model, model.training());
  const NoGrad no_grad;

  GraphTracer tracer;
  const auto numbered = [](const char* name, std::size_t place) {
    return place == 0 ? name : fmt::format("{}_{}", name, place);
  };
  Vars shapes;
  for (const Tensor& given : inputs) {
    if (!given.defined()) fail("Graph: the batch is undefined");
    shapes.emplace_back(Tensor::empty(given.shape(), {given.dtype(), model.device()}));
    tracer.add(Kind::input, numbered("input", shapes.size() - 1), "", shapes.back().value());
  }
  tracer.add_state(model);
  const bool is_plain = model.output() == nn::Output::logits;
  for (std::size_t place = 0;
       const Var& y : is_plain ? model.forward(shapes) : Vars{model(shapes.at(0))}) {
    if (!y.defined()) fail("Graph: the model's output is undefined");
    tracer.add(Kind::output, numbered("output", place++), "", y.value(),
               {tracer.source_of(y.value())});
  }

  nodes_ = leading_to_outputs(std::move(tracer.nodes));
  layer_kinds_ = std::move(tracer.layer_kinds);
  place_in_plain_layers(nodes_, layer_kinds_);
}

std::string Graph::layer_kind(const std::string& layer) const {
  const auto found = layer_kinds_.find(layer);
  return found == layer_kinds_.end() ? "" : found->second;
}

}  // namespace reel
