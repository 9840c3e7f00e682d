#include "reel/kernels/for_each.h"

#include "reel/core/fail.h"

namespace reel::kernels::detail {

void expect_packed_alike(std::span<const Tensor> tensors) {
  const Tensor& first = tensors.front();
  if (!first.defined() || !is_floating(first.dtype())) {
    fail("for_each: the first tensor must hold floating-point numbers");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& each = tensors[i];
    if (!each.defined()) continue;
    if (!each.is_contiguous())
      fail("for_each: tensor {} is strided; pass it through contiguous()", i);
    if (each.dtype() != first.dtype() || each.device() != first.device()) {
      fail("for_each: tensor {} is {} on {}, but the first is {} on {}", i, to_string(each.dtype()),
           to_string(each.device()), to_string(first.dtype()), to_string(first.device()));
    }
  }
}

}  // namespace reel::kernels::detail
