#include <utility>

#include "reel/autograd/backward_listener.h"
#include "reel/autograd/gradient_factors.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/functions.h"
#include "reel/kernels/gemm.h"
#include "reel/kernels/tensors.h"

#include "node.h"
#include "sparse_gradient.h"

namespace reel {
namespace {

// A parameter keeps one buffer, laid out like its value, from step to step. Any other Var borrows
// the first tensor that it is given, and may write into it only once nobody else can see it.
bool owns_buffer(detail::Node& node) {
  if (!node.is_parameter()) return node.grad.is_sole_owner() && is_dense(node.grad);
  node.multiply_factors();
  if (!node.grad.defined()) node.grad = empty_like(node.value);
  return true;
}

void check_fits(const Tensor& value, const detail::Node& node) {
  if (!value.defined()) fail("backward: a gradient is undefined");
  if (value.device() != node.options.device || value.dtype() != node.options.dtype ||
      broadcast_shapes("backward", node.shape, value.shape()) != value.shape()) {
    fail("backward: expected a {} gradient of shape {} on {}, got {} {} on {}",
         to_string(node.options.dtype), to_string(node.shape), to_string(node.options.device),
         to_string(value.dtype()), to_string(value.shape()), to_string(value.device()));
  }
}

}  // namespace

void detail::Node::multiply_factors() {
  if (!left.defined()) return;
  const Tensor product = empty_like(value);
  launch(product.device(), kernels::Gemm{.out = product.unsqueeze(0), .a = left, .b = right});
  grad = product;
  left = right = {};
}

bool keep_as_factors(const Gradient& gradient, const Tensor& left, const Tensor& right) {
  if (!gradient.needed()) return false;
  detail::Node& node = detail::Access::node(gradient);
  // A buffer shows that something has needed the whole gradient before, and would do so again.
  if (!node.is_parameter() || node.shape.size() != 2 || node.written || node.grad.defined() ||
      !node.options.device.is_cpu() || !node.value.is_contiguous() ||
      !kernels::suits_factors(left.size(1), right.size(2), left.size(2))) {
    return false;
  }
  node.left = left;
  node.right = right;
  node.written = true;
  return true;
}

std::pair<Tensor, Tensor> gradient_factors(const Parameter& parameter) {
  const detail::Node& node = *detail::Access::node(parameter);
  return {node.left, node.right};
}

bool Gradient::needed() const { return required_ && !node_->frozen; }

void Gradient::add(const Tensor& value) const {
  if (!needed()) return;
  detail::Node& node = *node_;
  check_fits(value, node);
  const Tensor part = value.shape() == node.shape ? value : kernels::sum_to(value, node.shape);

  if (!owns_buffer(node)) {
    node.grad = node.written ? kernels::map(kernels::Add{}, node.grad, part) : part;
  } else if (node.written) {
    kernels::map_into(node.grad, kernels::Add{}, node.grad, part);
  } else {
    copy(node.grad, part);
  }
  node.written = true;
  node.all_masked &= masked_;
}

void Gradient::write(const Dims& order, const std::function<void(const Target&)>& write) const {
  if (!needed()) return;
  detail::Node& node = *node_;
  if (owns_buffer(node) && has_order(node.grad, order)) {
    write({.tensor = node.grad, .accumulate = node.written});
    node.written = true;
    node.all_masked &= masked_;
    return;
  }
  const Target fresh{.tensor = empty_in_order(node.shape, order, node.options),
                     .accumulate = false};
  write(fresh);
  add(fresh.tensor);
}

Gradient Gradient::masked(bool is_masked) const {
  Gradient result = *this;
  result.masked_ = is_masked && needed() && node_->activation == Activation::relu;
  // The ReLU's output can then go before the gradient that replaces it is made.
  if (result.masked_ && node_->readers == 1 && node_->all_masked) node_->output = {};
  return result;
}

const Tensor& OutputGradient::through_activation() {
  if (activation == Activation::none) return value;
  Tensor dz = empty_like(output);
  if (keeps_slope(activation)) {
    kernels::map_into(dz, kernels::GradientOf<kernels::KeptSlope>{}, value, output);
  } else if (activation == Activation::relu) {
    kernels::map_into(dz, kernels::GradientOf<kernels::Relu>{}, value, output);
  } else {
    kernels::map_into(dz, kernels::GradientOf<kernels::Sigmoid>{}, value, output);
  }
  *this = {.value = std::move(dz)};
  return value;
}

void add_sparsely(const Gradient& gradient, const Dims& order,
                  const std::function<void(const Tensor& sum)>& add) {
  if (!gradient.needed()) return;
  detail::Node& node = detail::Access::node(gradient);
  // Once, where write() would make and add a whole gradient at every call.
  if (node.written && !node.is_parameter() && !(owns_buffer(node) && has_order(node.grad, order))) {
    const Tensor earlier =
        std::exchange(node.grad, empty_in_order(node.shape, order, node.options));
    copy(node.grad, earlier);
  }
  gradient.write(order, [&](const Gradient::Target& to) {
    if (!to.accumulate) fill(to.tensor, 0);
    add(to.tensor);
  });
}

void ensure_gradient(const Parameter& parameter) {
  if (parameter.has_grad()) return;
  detail::Access::gradient_of(parameter).write(
      memory_order(parameter.value()), [](const Gradient::Target& to) { fill(to.tensor, 0); });
}

}  // namespace reel
