#include "reel/kernels/layer_norm.h"

#include <algorithm>

#include "reel/autograd/functional.h"

#include "support.h"

namespace reel {
namespace {

// x as a matrix, each row of which is normalised.
Shape checked_matrix(std::string_view op, const Shape& x, const Shape& normalized) {
  const int leading = x.size() - normalized.size();
  if (normalized.empty() || leading < 0 ||
      !std::ranges::equal(normalized, std::span(x.begin() + leading, x.end()))) {
    fail("{}: expected an input whose last dimensions are {}, got {}", op, to_string(normalized),
         to_string(x));
  }
  return {Shape(std::span(x.begin(), leading)).numel(), normalized.numel()};
}

Var normalize_rows(std::string_view op, const Var& x, const Shape& normalized_shape,
                   const Var& weight, const Var& bias, double eps, bool centred) {
  check_operands(op, {{"the input", x.value()},
                      {"the weight", weight.value(), /*optional=*/true},
                      {"the bias", bias.value(), /*optional=*/true}});
  const Shape matrix = checked_matrix(op, x.shape(), normalized_shape);
  check_shape(op, {"a weight", weight.value()}, normalized_shape);
  check_shape(op, {"a bias", bias.value()}, normalized_shape);
  if (!(eps >= 0)) fail("{}: eps must not be negative, got {}", op, eps);

  const TensorOptions options = x.value().options();
  const Tensor y = Tensor::empty(x.shape(), options);
  const kernels::LayerNorm forward{
      .y = y.view(matrix),
      .statistics = Tensor::empty({matrix[0], kernels::RowStatistics<float>::elements}, options),
      .x = contiguous(x.value()).view(matrix),
      .weight = weight.defined() ? contiguous(weight.value()) : ones(normalized_shape, options),
      .bias = contiguous_if_defined(bias.value()),
      .epsilon = eps,
      .centred = centred};
  launch(y.device(), forward);

  const auto backward = [rows = forward.x, statistics = forward.statistics, weight = forward.weight,
                         centred](const Tensor& dy, Gradients inputs) {
    const Tensor dy_rows = contiguous(dy).view(rows.shape());
    if (inputs[0].needed()) {
      const Tensor dx = Tensor::empty(dy.shape(), dy.options());
      launch(dy.device(),
             kernels::LayerNormInputGradient{dx, dy_rows, rows, statistics, weight, centred});
      inputs[0].add(dx);
    }
    if (!inputs[1].needed() && !inputs[2].needed()) return;
    const Tensor dweight = Tensor::empty(weight.shape(), dy.options());
    const Tensor dbias = Tensor::empty(weight.shape(), dy.options());
    launch(dy.device(),
           kernels::LayerNormWeightGradient{dweight, dbias, dy_rows, rows, statistics});
    inputs[1].add(dweight);
    inputs[2].add(dbias);
  };
  return record({op, {{"normalized_shape", normalized_shape}, {"eps", eps}}}, y, {x, weight, bias},
                backward);
}

Var normalize_groups(std::string_view op, const Var& x, std::optional<std::int64_t> groups,
                     const Var& weight, const Var& bias, double eps) {
  check_operands(op, {{"the input", x.value()},
                      {"the weight", weight.value(), /*optional=*/true},
                      {"the bias", bias.value(), /*optional=*/true}});
  if (x.dim() < (groups ? 2 : 3))
    fail("{}: expected an input [N, C, ...], got {}", op, to_string(x.shape()));
  const std::int64_t channels = x.size(1), count = groups.value_or(channels);
  if (count < 1 || channels % count != 0) {
    fail("{}: {} channels do not split into {} groups", op, channels, count);
  }
  check_shape(op, {"a weight", weight.value()}, {channels});
  check_shape(op, {"a bias", bias.value()}, {channels});
  const std::int64_t length = Shape(std::span(x.shape()).subspan(1)).numel() / count;
  Var y =
      reshape(layer_norm(reshape(x, {x.size(0), count, length}), {length}, {}, {}, eps), x.shape());
  Shape per_channel{channels};
  while (per_channel.size() + 1 < x.dim()) per_channel.push_back(1);
  if (weight.defined()) y = y * reshape(weight, per_channel);
  return bias.defined() ? y + reshape(bias, per_channel) : y;
}

}  // namespace

Var group_norm(const Var& x, std::int64_t groups, const Var& weight, const Var& bias, double eps) {
  return normalize_groups("group_norm", x, groups, weight, bias, eps);
}

Var instance_norm(const Var& x, const Var& weight, const Var& bias, double eps) {
  return normalize_groups("instance_norm", x, {}, weight, bias, eps);
}

Var layer_norm(const Var& x, const Shape& normalized_shape, const Var& weight, const Var& bias,
               double eps) {
  return normalize_rows("layer_norm", x, normalized_shape, weight, bias, eps, /*centred=*/true);
}

Var rms_norm(const Var& x, const Shape& normalized_shape, const Var& weight,
             std::optional<double> eps) {
  const double precision = x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                       : std::numeric_limits<float>::epsilon();
  return normalize_rows("rms_norm", x, normalized_shape, weight, {}, eps.value_or(precision),
                        /*centred=*/false);
}

}  // namespace reel
