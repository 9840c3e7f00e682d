#include "reel/autograd/var.h"

#include <utility>

#include "reel/autograd/swap_parameters.h"
#include "reel/core/capture.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"

#include "node.h"

namespace reel {
namespace {

void follow_in_capture(const std::shared_ptr<detail::Node>& parameter) {
  Capture* capture = Capture::current();
  if (capture == nullptr) return;
  capture->follow_flag(parameter, parameter->frozen);
  capture->follow_flag(parameter, parameter->written);
  capture->follow_count(parameter, parameter->version);
}

}  // namespace

Parameter::Parameter(const Tensor& value) : node_(std::make_shared<detail::Node>()) {
  assign(value);
}

const Tensor& Parameter::value() const { return node().value; }

bool Parameter::requires_grad() const { return !node().frozen; }

void Parameter::set_requires_grad(bool required) const {
  node().frozen = !required;
  if (required) return;
  node().grad = {};
  node().clear_gradient();
}

bool Parameter::has_grad() const { return node().written; }

const Tensor& Parameter::grad() const {
  if (!requires_grad()) fail("grad: this parameter is frozen");
  if (!has_grad()) {
    fail("grad: no backward pass has reached this parameter since its gradient was cleared");
  }
  node().multiply_factors();
  return node().grad;
}

void Parameter::zero_grad() const { node().clear_gradient(); }

const Tensor& Parameter::edit() const {
  ++node().version;
  return node().value;
}

void Parameter::assign(const Tensor& value) const {
  if (!value.defined()) fail("Parameter: the value is undefined");
  if (!is_floating(value.dtype())) {
    fail("Parameter: expected float32 or float64, got {}", to_string(value.dtype()));
  }
  node() = {.shape = value.shape(),
            .options = value.options(),
            .value = is_dense(value) ? value : clone(value),
            .version = node().version + 1,
            .frozen = node().frozen};
}

detail::Node& Parameter::node() const {
  if (!defined()) fail("the parameter is undefined");
  follow_in_capture(node_);
  return *node_;
}

Var::Var(const Parameter& parameter) : node_(detail::Access::node(parameter)) {
  if (!node_) return;
  follow_in_capture(node_);
  value_ = node_->value;
  requires_grad_ = !node_->frozen;
}

bool Var::is_relu_output() const { return requires_grad_ && node_->activation == Activation::relu; }

std::size_t Vars::checked(std::size_t place) const {
  if (place < size()) return place;
  fail("input, output or target number {} is used, counting from 0, but there are only {}", place,
       size());
}

void swap_parameters(const Parameter& a, const Parameter& b) noexcept {
  std::swap(*detail::Access::node(a), *detail::Access::node(b));
}

Var Var::to(Device device) const {
  if (defined() && device == this->device()) return *this;
  return record("to", value_.to(device), {*this},
                [home = this->device()](const Tensor& dy, std::span<const Gradient> inputs) {
                  inputs[0].add(dy.to(home));
                });
}

std::ostream& operator<<(std::ostream& stream, const Var& var) { return stream << var.value(); }

}  // namespace reel
