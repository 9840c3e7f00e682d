#include "reel/kernels/map.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/core/layout.h"

namespace reel::kernels::detail {
namespace {

void check(std::span<const Tensor> in, Signature signature) {
  const Tensor& last = in.back();
  for (const Tensor& input : in) {
    if (!input.defined()) fail("map: an input is undefined");
    if (input.device() != last.device()) {
      fail("map: one input is on {}, another on {}; move one with .to()", to_string(input.device()),
           to_string(last.device()));
    }
  }
  for (const Tensor& input : in.subspan(signature.starts_with_mask ? 1 : 0)) {
    if (input.dtype() != last.dtype()) {
      fail("map: one input is {}, another is {}; convert one with cast()", to_string(input.dtype()),
           to_string(last.dtype()));
    }
  }
  if (signature.takes == Signature::Takes::floats && !is_floating(last.dtype())) {
    fail("map: expected float32 or float64, got {}", to_string(last.dtype()));
  }
}

}  // namespace

Tensor empty_result(std::span<const Tensor> in, Signature signature) {
  check(in, signature);
  Shape shape;
  for (const Tensor& input : in) shape = broadcast_shapes("map", shape, input.shape());
  const auto leader = std::ranges::find_if(in, [&](const Tensor& input) {
    return input.shape() == shape && span_of(shape, input.strides()) >= shape.numel();
  });
  const TensorOptions options{signature.gives_mask ? DType::boolean : in.back().dtype(),
                              in.back().device()};
  return leader != in.end() ? empty_in_order(shape, memory_order(*leader), options)
                            : Tensor::empty(shape, options);
}

}  // namespace reel::kernels::detail
