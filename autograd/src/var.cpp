#include "reel/autograd/var.h"

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"

#include "node.h"

namespace reel {

Parameter::Parameter(const Tensor& value) : node_(std::make_shared<detail::Node>()) {
  assign(value);
}

const Tensor& Parameter::value() const { return node().value; }

bool Parameter::has_grad() const { return node().written; }

const Tensor& Parameter::grad() const {
  if (!has_grad()) {
    fail("grad: no backward pass has reached this parameter since its gradient was cleared");
  }
  return node().grad;
}

void Parameter::zero_grad() const { node().written = false; }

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
            .version = node().version + 1};
}

detail::Node& Parameter::node() const {
  if (!defined()) fail("the parameter is undefined");
  return *node_;
}

Var::Var(const Parameter& parameter) : node_(detail::Access::node(parameter)) {
  if (node_) value_ = node_->value;
}

}  // namespace reel
