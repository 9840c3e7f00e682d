#include "reel/nn/model.h"

#include <set>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/scope_path.h"

#include "store.h"

namespace reel::nn {
namespace {

using State = std::map<std::string, Tensor>;

void check_matches(std::string_view what, const State& own, const State& given) {
  std::vector<std::string> problems;
  for (const auto& [name, tensor] : own) {
    const auto found = given.find(name);
    if (found == given.end() || !found->second.defined()) {
      problems.push_back(fmt::format("'{}' is missing", name));
    } else if (found->second.shape() != tensor.shape()) {
      problems.push_back(fmt::format("'{}' is {} in the model, but {} was given", name,
                                     to_string(tensor.shape()), to_string(found->second.shape())));
    }
  }
  for (const auto& [name, tensor] : given) {
    if (!own.contains(name)) problems.push_back(fmt::format("'{}' is not in the model", name));
  }
  if (problems.empty()) return;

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
    copy(value, sources.at(name).to(value.device()));
  }
}

void set_requires_grad(std::string_view op, const Store& store, std::string_view scope,
                       bool required) {
  if (scope.ends_with('.')) scope.remove_suffix(1);
  bool found = scope.empty();
  for (const auto& [name, parameter] : store.parameters) {
    if (!scope_path::is_within(name, scope)) continue;
    parameter.set_requires_grad(required);
    found = true;
  }
  if (!found) {
    fail("{}: the model has no parameter '{}', and none under it; see named_parameters()", op,
         scope);
  }
}

}  // namespace

Model::Model(const std::function<Layer(Scope)>& build, ModelOptions options)
    : store_(std::make_shared<Store>(options, /*planning=*/false)),
      layer_(build(Scope(store_, ""))) {
  store_->replayable = is_replayable(layer_);
}

Model::Model(std::shared_ptr<Store> store, Layer layer, Output output)
    : store_(std::move(store)), layer_(std::move(layer)), output_(output) {}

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

bool Model::training() const { return Scope(store_, "").training(); }

std::vector<Parameter> Model::parameters() const {
  std::vector<Parameter> all;
  all.reserve(store_->parameters.size());
  for (const auto& [name, parameter] : store_->parameters) all.push_back(parameter);
  return all;
}

std::vector<NamedParameter> Model::named_parameters() const { return store_->parameters; }

std::int64_t Model::parameter_count() const { return store_->parameter_count(); }

void Model::freeze(std::string_view name) { set_requires_grad("freeze", *store_, name, false); }

void Model::unfreeze(std::string_view name) { set_requires_grad("unfreeze", *store_, name, true); }

State Model::state_dict() const {
  State state = buffers_of(*store_, BufferKind::saved);
  for (const auto& [name, parameter] : store_->parameters) state[name] = parameter.value();
  return state;
}

void Model::load_state_dict(const State& state) {
  const State own = state_dict();
  check_matches("weights", own, state);
  const State sources = without_aliases(state, own);
  for (const auto& [name, parameter] : store_->parameters) {
    copy(parameter.edit(), sources.at(name).to(device()));
  }
  load_buffers(*store_, BufferKind::saved, sources);
}

State Model::training_state() const { return buffers_of(*store_, BufferKind::training); }

void Model::load_training_state(const State& state) {
  const State own = training_state();
  check_matches("tensors of the training state", own, state);
  load_buffers(*store_, BufferKind::training, without_aliases(state, own));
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
}

Device Model::device() const { return store_->options.device; }

DType Model::dtype() const { return store_->options.dtype; }

}  // namespace reel::nn
