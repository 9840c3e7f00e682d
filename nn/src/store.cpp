#include "store.h"

#include <algorithm>
#include <utility>

#include "reel/core/capture.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/scope_path.h"

namespace reel::nn {

Parameter Store::add_parameter(const std::string& name, const Shape& shape, const Dims& order,
                               Init init) {
  claim(name);
  if (!std::ranges::is_permutation(order, natural_order(shape.size()))) {
    fail("parameter {}: {} is no order of the dimensions of {}", name, to_string(order),
         to_string(shape));
  }
  const Parameter parameter(empty_in_order(shape, order, tensor_options()));
  parameters.push_back({name, parameter});
  parameter_count_ += shape.numel();

  when_real([=, this, planned = planning_, init = std::move(init)] {
    if (planned) parameter.assign(empty_in_order(shape, order, tensor_options()));
    if (options.device.is_dry_run() || !options.initialize) return;
    // The first value is scaffolding: it stays out of the model's memory and its limit.
    const Context scratch({.threads = Context::current().threads()});
    const Tensor value = init(shape, random(name) / "init");
    if (value.shape() != shape) {
      fail("parameter {}: its Init made {}, not {}", name, to_string(value.shape()),
           to_string(shape));
    }
    copy(parameter.edit(), value.to(options.device));
  });
  return parameter;
}

std::shared_ptr<Tensor> Store::add_buffer(BufferKind kind, const std::string& name, Tensor value) {
  if (!value.defined()) fail("buffer {}: the value is undefined", name);
  if (kind != BufferKind::constant) claim(name);
  const DType dtype = is_floating(value.dtype()) ? options.dtype : value.dtype();
  auto buffer =
      std::make_shared<Tensor>(Tensor::empty(value.shape(), {dtype, tensor_options().device}));
  buffers.push_back({kind, name, buffer});

  when_real([=, this, planned = planning_, value = std::move(value)] {
    if (planned) *buffer = Tensor::empty(value.shape(), {dtype, options.device});
    copy(*buffer, value.to(options.device));
  });
  return buffer;
}

void Store::materialize() {
  planning_ = false;
  for (const auto& give_value : std::exchange(pending_, {})) give_value();
}

TensorOptions Store::tensor_options() const {
  return {options.dtype, planning_ ? Device::cpu().dry_run() : options.device};
}

RandomStream Store::random(std::string_view name) const {
  return RandomStream(options.seed) / "model" / name;
}

bool Store::is_training() {
  if (Capture* capture = Capture::current()) {
    capture->follow_flag(weak_from_this(), training);
    capture->depend_on(pinned);
  }
  return training;
}

bool Store::has_state_in(std::string_view scope) const {
  return scope.empty() || std::ranges::any_of(names_, [&](const std::string& name) {
           return scope_path::is_within(name, scope);
         });
}

void Store::claim(const std::string& name) {
  if (!names_.insert(name).second) {
    fail(
        "the model already has a tensor named '{}'; give each layer a scope of its own, as in "
        "scope / \"first\"",
        name);
  }
}

void Store::when_real(std::function<void()> give_value) {
  if (planning_) {
    pending_.push_back(std::move(give_value));
  } else {
    give_value();
  }
}

}  // namespace reel::nn
