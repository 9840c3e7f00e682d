#include "reel/kernels/dropout.h"

#include <algorithm>
#include <cmath>

#include "reel/autograd/functional.h"

#include "support.h"

namespace reel {
namespace {

constexpr std::string_view dropout_op = "dropout";

void check_dropout(std::string_view op, const Tensor& x, double p, const DropoutOptions& options) {
  const Operand input{"the input", x};
  check_operands(op, {input});
  if (std::isnan(p) || p < 0 || p > 1) {
    fail("{}: the probability must be from 0 to 1, got {}", op, p);
  }
  if (options.first_row < 0) fail("{}: the first row is negative: {}", op, options.first_row);
  const Tensor& step = options.step;
  check_same_device(op, input, {"the step", step});
  if (step.defined() && (step.dtype() != DType::int64 || step.numel() != 1)) {
    fail("{}: the step must be one int64, got {} {}", op, to_string(step.dtype()),
         to_string(step.shape()));
  }
}

kernels::DropoutMask make_mask(const Shape& x, bool by_pixel, const DropoutDraw& draw,
                               std::int64_t first_row) {
  const std::int64_t rows = x.empty() ? 1 : x[0];
  const std::int64_t row_size = rows == 0 ? 0 : x.numel() / rows;
  return {.first_row = first_row,
          .rows = rows,
          .channels = by_pixel ? x[1] : row_size,
          .pixels = by_pixel ? row_size / x[1] : 1,
          .threshold = draw.threshold,
          .scale = draw.scale};
}

}  // namespace

DropoutDraw draw_dropout(std::string_view op, const Tensor& x, double p, RandomStream stream,
                         const DropoutOptions& options) {
  check_dropout(op, x, p, options);
  if (!options.training || p == 0) return {};
  const Tensor key = Tensor::empty({}, {DType::int64, x.device()});
  launch(key.device(), kernels::NextKey{key, options.step, stream.key()});
  return {key, static_cast<std::uint32_t>(std::min(std::round(p * 0x1p32), 0x1p32 - 1)),
          p < 1 ? 1 / (1 - p) : 0};
}

Var dropout(const Var& x, double p, RandomStream stream, const DropoutOptions& options) {
  const DropoutDraw draw = draw_dropout(dropout_op, x.value(), p, stream, options);
  if (!draw.key.defined()) return x;

  // Row-major and channels-last tensors are read where they lie.
  const bool by_pixel =
      !x.value().is_contiguous() && has_order(x.value(), channels_last_order(x.dim()));
  const Dims order = by_pixel ? channels_last_order(x.dim()) : natural_order(x.dim());
  const kernels::DropoutMask mask = make_mask(x.shape(), by_pixel, draw, options.first_row);
  const Tensor kept = Tensor::empty({mask.groups(), mask.row_size()}, {DType::uint8, x.device()});
  const auto apply = [order, mask, kept](const Tensor& in, const Tensor& key) {
    Tensor out = empty_in_order(in.shape(), order, in.options());
    launch(out.device(), kernels::Dropout{out, kernels::in_order(in, order), kept, key, mask});
    return out;
  };

  return record({dropout_op, {{"p", p}}}, apply(x.value(), draw.key), {x},
                [apply](const Tensor& dy, Gradients inputs) { inputs[0].add(apply(dy, {})); });
}

}  // namespace reel
