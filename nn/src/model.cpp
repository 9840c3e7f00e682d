#include "reel/nn/model.h"

#include <set>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/core/thread_state.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/scope_path.h"

#include "store.h"

namespace reel::nn {
namespace {

using State = std::map<std::string, Tensor>;

State renamed(const State& state, const LoadOptions& options) {
  State result;
  for (const auto& [name, tensor] : state) {
    std::string own = name;
    for (const auto& [from, to] : options.renames) {
      if (!scope_path::is_within(name, from)) continue;
      const std::string rest = name.substr(std::min(name.size(), from.size() + !from.empty()));
      own = to.empty() || rest.empty() ? to + rest : fmt::format("{}.{}", to, rest);
      break;
    }
    if (!result.emplace(own, tensor).second) fail("two of the weights are renamed to '{}'", own);
  }
  return result;
}

// Drops from `given` what does not match.
LoadReport match(std::string_view what, const State& own, State& given, bool strict) {
  LoadReport report;
  std::vector<std::string> problems;
  for (const auto& [name, tensor] : own) {
    const auto found = given.find(name);
    if (found == given.end() || !found->second.defined()) {
      report.missing.push_back(name);
      problems.push_back(fmt::format("'{}' is missing", name));
    } else if (found->second.shape() != tensor.shape()) {
      report.mismatched.push_back(name);
      problems.push_back(fmt::format("'{}' is {} in the model, but {} was given", name,
                                     to_string(tensor.shape()), to_string(found->second.shape())));
    }
  }
  for (const auto& [name, tensor] : given) {
    if (own.contains(name)) continue;
    report.unexpected.push_back(name);
    problems.push_back(fmt::format("'{}' is not in the model", name));
  }
  for (const auto& names : {report.missing, report.mismatched, report.unexpected}) {
    for (const std::string& name : names) given.erase(name);
  }
  if (problems.empty() || (!strict && !given.empty())) return report;

  constexpr std::size_t shown = 4;
  std::string list = problems[0];
  for (std::size_t i = 1; i < std::min(shown, problems.size()); ++i) list += "; " + problems[i];
  if (problems.size() > shown) list += fmt::format("; and {} more", problems.size() - shown);
  fail("the {} do not match the model: {}", what, list);
}

// Copies those of the model's own tensors that are given, since loading might overwrite one before
// it has been read.
State without_aliases(State given, const State& own) {
  std::set<const void*> addresses;
  for (const auto& [name, tensor] : own) {
    if (tensor.device().is_dry_run()) return given;
    addresses.insert(tensor.raw_data());
  }
  for (auto& [name, tensor] : given) {
    if (addresses.contains(tensor.raw_data())) tensor = clone(tensor);
  }
  return given;
}

State buffers_of(const Store& store, BufferKind kind) {
  State state;
  for (const auto& buffer : store.buffers) {
    if (buffer.kind == kind) state[buffer.name] = *buffer.value;
  }
  return state;
}

void load_buffers(const Store& store, BufferKind kind, const State& sources) {
  for (const auto& [name, value] : buffers_of(store, kind)) {
    if (sources.contains(name)) copy(value, sources.at(name).to(value.device()));
  }
}

std::string_view without_dot(std::string_view scope) {
  return scope.substr(0, scope.size() - scope.ends_with('.'));
}

std::vector<Parameter> parameters_in(std::string_view op, const Store& store,
                                     std::string_view scope) {
  std::vector<Parameter> found;
  for (const auto& [name, parameter] : store.parameters) {
    if (scope_path::is_within(name, without_dot(scope))) found.push_back(parameter);
  }
  if (found.empty() && !without_dot(scope).empty()) {
    fail("{}: the model has no parameter '{}', and none under it; see named_parameters()", op,
         without_dot(scope));
  }
  return found;
}

}  // namespace

Model::Model(const std::function<Layer(Scope)>& build, ModelOptions options)
    : store_(std::make_shared<Store>(options, /*planning=*/false)),
      layer_(build(Scope(store_, ""))) {
  store_->replayable = is_replayable(layer_);
}

Model::Model(std::shared_ptr<Store> store, Layer layer, Output output)
    : store_(std::move(store)), layer_(std::move(layer)), output_(output) {}

Model::Model(ModelOptions options, const std::function<MultiLayer(Scope)>& build)
    : store_(std::make_shared<Store>(options, /*planning=*/false)),
      multi_layer_(build(Scope(store_, ""))) {
  store_->replayable = false;
}

Var Model::logits(const Var& x) const {
  if (layer_) return layer_(x);
  Vars outputs = multi_layer_({x});
  if (outputs.size() != 1) fail("the model has {} outputs; call forward()", outputs.size());
  return std::move(outputs[0]);
}

Vars Model::forward(const Vars& inputs) const {
  if (multi_layer_) return multi_layer_(inputs);
  if (inputs.size() != 1) fail("the model takes one input, got {}", inputs.size());
  return {layer_(inputs[0])};
}

bool Model::has_features() const { return store_->has_backbone; }

Var Model::features(const Var& x) const {
  if (!has_features()) fail("features: the model is not made with_head()");
  const ScopedValue stop(store_->stops_at_features, true);
  return logits(x);
}

Var Model::operator()(const Var& x) const {
  switch (output_) {
    case Output::sigmoid: return sigmoid(logits(x));
    case Output::softmax: return softmax(logits(x), 1);
    default: return logits(x);
  }
}

void Model::train(bool training) {
  if (training != this->training()) store_->training = training;  // a capture sees the old mode
}

bool Model::training() const { return store_->is_training(); }

void Model::pin_eval(std::string_view name, bool pinned) {
  const std::string scope(without_dot(name));
  if (!store_->has_state_in(scope)) {
    fail("pin_eval: the model has no parameter or buffer under '{}'; see state_dict()", scope);
  }
  std::set<std::string> scopes = *store_->pinned;
  if (pinned) {
    scopes.insert(scope);
  } else {
    std::erase_if(scopes, [&](const auto& each) { return scope_path::is_within(each, scope); });
    for (const std::string& around : scopes) {
      if (scope_path::is_within(scope, around))
        fail("pin_eval: '{}' is pinned as a part of '{}'", scope, around);
    }
  }
  store_->pinned = std::make_shared<std::set<std::string>>(std::move(scopes));
}

std::vector<std::string> Model::pinned_scopes() const {
  return {store_->pinned->begin(), store_->pinned->end()};
}

std::vector<Parameter> Model::parameters(std::string_view name) const {
  return parameters_in("parameters", *store_, name);
}

std::vector<NamedParameter> Model::named_parameters() const { return store_->parameters; }

std::int64_t Model::parameter_count() const { return store_->parameter_count(); }

void Model::freeze(std::string_view name) {
  for (const Parameter& each : parameters_in("freeze", *store_, name))
    each.set_requires_grad(false);
}

void Model::unfreeze(std::string_view name) {
  for (const Parameter& each : parameters_in("unfreeze", *store_, name))
    each.set_requires_grad(true);
}

State Model::state_dict() const {
  State state = buffers_of(*store_, BufferKind::saved);
  for (const auto& [name, parameter] : store_->parameters) state[name] = parameter.value();
  return state;
}

LoadReport Model::load_state_dict(const State& state, const LoadOptions& options) {
  const State own = state_dict();
  State given = renamed(state, options);
  LoadReport report = match("weights", own, given, options.strict);
  const State sources = without_aliases(std::move(given), own);
  for (const auto& [name, parameter] : store_->parameters) {
    if (sources.contains(name)) copy(parameter.edit(), sources.at(name).to(device()));
  }
  load_buffers(*store_, BufferKind::saved, sources);
  store_->filters.clear();
  return report;
}

State Model::training_state() const { return buffers_of(*store_, BufferKind::training); }

void Model::load_training_state(const State& state) {
  const State own = training_state();
  State given = state;
  match("tensors of the training state", own, given, /*strict=*/true);
  load_buffers(*store_, BufferKind::training, without_aliases(given, own));
}

void Model::to(Device device) {
  if (device == this->device()) return;
  // Everything is copied first, so that running out of memory leaves the model where it was.
  std::vector<Tensor> moved;
  moved.reserve(store_->parameters.size() + store_->buffers.size());
  for (const auto& entry : store_->parameters) moved.push_back(entry.parameter.value().to(device));
  for (const auto& entry : store_->buffers) moved.push_back(entry.value->to(device));

  auto next = moved.begin();
  for (const auto& entry : store_->parameters) entry.parameter.assign(*next++);
  for (const auto& entry : store_->buffers) *entry.value = *next++;
  store_->options.device = device;
  store_->filters.clear();
}

Device Model::device() const { return store_->options.device; }

DType Model::dtype() const { return store_->options.dtype; }

}  // namespace reel::nn
