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

}  // namespace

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
