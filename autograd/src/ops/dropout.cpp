#include "reel/kernels/dropout.h"

#include <algorithm>
#include <cmath>

#include "reel/autograd/functional.h"

#include "support.h"

namespace reel {
namespace {

constexpr std::string_view op = "dropout";

void check(const Tensor& x, double p, const DropoutOptions& options) {
  const Operand input{"the input", x};
  check_operands(op, {input});
  if (!(p >= 0 && p <= 1)) fail("{}: the probability must be from 0 to 1, got {}", op, p);
  if (options.first_row < 0) fail("{}: the first row is negative: {}", op, options.first_row);
  const Tensor& step = options.step;
  check_same_device(op, input, {"the step", step});
  if (step.defined() && (step.dtype() != DType::int64 || step.numel() != 1)) {
    fail("{}: the step must be one int64, got {} {}", op, to_string(step.dtype()),
         to_string(step.shape()));
  }
}

// Row-major and channels-last tensors are read where they lie.
Tensor apply_mask(const Tensor& x, double p, const Tensor& key, std::int64_t first_row) {
  const bool by_pixel = !x.is_contiguous() && has_order(x, channels_last_order(x.dim()));
  const Tensor in = by_pixel ? x : contiguous(x);
  Tensor y = empty_like(in);
  if (y.numel() == 0) return y;

  const std::int64_t rows = x.dim() == 0 ? 1 : x.size(0);
  const std::int64_t channels = by_pixel ? x.size(1) : x.numel() / rows;
  const kernels::DropoutMask mask{
      .first_row = first_row,
      .rows = rows,
      .channels = channels,
      .pixels = x.numel() / rows / channels,
      .threshold = static_cast<std::uint32_t>(std::min(std::round(p * 0x1p32), 0x1p32 - 1)),
      .scale = p < 1 ? 1 / (1 - p) : 0};
  launch(y.device(), kernels::Dropout{y, in, key, mask});
  return y;
}

}  // namespace

Var dropout(const Var& x, double p, RandomStream stream, const DropoutOptions& options) {
  check(x.value(), p, options);
  if (!options.training || p == 0) return x;

  // The key is all that backward keeps: the step moves on, and the mask is drawn again.
  const Tensor key = Tensor::empty({}, {DType::int64, x.device()});
  launch(key.device(), kernels::NextKey{key, options.step, stream.key()});
  return record(op, apply_mask(x.value(), p, key, options.first_row), {x},
                [p, key, first_row = options.first_row](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(apply_mask(dy, p, key, first_row));
                });
}

}  // namespace reel
