#include "reel/nn/model.h"

#include <set>

#include "reel/autograd/ops.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"

#include "store.h"

namespace reel::nn {
namespace {

using State = std::map<std::string, Tensor>;

void check_matches(const State& own, const State& given) {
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
  fail("the weights do not match the model: {}", list);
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

}  // namespace

Model::Model(const std::function<Layer(Scope)>& build, ModelOptions options)
    : store_(std::make_shared<Store>(options, /*planning=*/false)),
      layer_(build(Scope(store_, ""))) {}

Model::Model(std::shared_ptr<Store> store, Layer layer, Output output)
    : store_(std::move(store)), layer_(std::move(layer)), output_(output) {}

Var Model::operator()(const Var& x) const {
  switch (output_) {
    case Output::sigmoid: return sigmoid(logits(x));
    case Output::softmax: return softmax(logits(x), 1);
    default: return logits(x);
  }
}

void Model::train(bool training) { store_->training = training; }

bool Model::training() const { return store_->training; }

std::vector<Parameter> Model::parameters() const {
  std::vector<Parameter> all;
  all.reserve(store_->parameters.size());
  for (const auto& [name, parameter] : store_->parameters) all.push_back(parameter);
  return all;
}

std::int64_t Model::parameter_count() const { return store_->parameter_count(); }

State Model::state_dict() const {
  State state;
  for (const auto& [name, parameter] : store_->parameters) state[name] = parameter.value();
  for (const auto& [name, value] : store_->buffers) {
    if (!name.empty()) state[name] = *value;
  }
  return state;
}

void Model::load_state_dict(const State& state) {
  const State own = state_dict();
  check_matches(own, state);
  const State sources = without_aliases(state, own);
  for (const auto& [name, parameter] : store_->parameters) {
    copy(parameter.edit(), sources.at(name).to(device()));
  }
  for (const auto& [name, value] : store_->buffers) {
    if (!name.empty()) copy(*value, sources.at(name).to(device()));
  }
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
