#include "reel/kernels/layer_norm.h"

#include <algorithm>
#include <utility>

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

// One pass over the rows of x, or of x + addend, and what its gradient needs.
struct RowNorm {
  RowNorm(std::string_view op, const Var& x, const Var& addend, const Shape& normalized_shape,
          const Var& weight, const Var& bias, double eps, bool centred) {
    check_operands(op, {{"the input", x.value()},
                        {"the addend", addend.value(), /*optional=*/true},
                        {"the weight", weight.value(), /*optional=*/true},
                        {"the bias", bias.value(), /*optional=*/true}});
    const Shape matrix = checked_matrix(op, x.shape(), normalized_shape);
    check_shape(op, {"an addend", addend.value()}, x.shape());
    check_shape(op, {"a weight", weight.value()}, normalized_shape);
    check_shape(op, {"a bias", bias.value()}, normalized_shape);
    if (!(eps >= 0)) fail("{}: eps must not be negative, got {}", op, eps);

    const TensorOptions options = x.value().options();
    const Tensor input = contiguous(x.value());
    y = Tensor::empty(x.shape(), options);
    sum = addend.defined() ? Tensor::empty(x.shape(), options) : input;
    const kernels::LayerNorm forward{
        .y = y.view(matrix),
        .statistics = Tensor::empty({matrix[0], kernels::RowStatistics<float>::elements}, options),
        .x = sum.view(matrix),
        .weight = weight.defined() ? contiguous(weight.value()) : ones(normalized_shape, options),
        .bias = contiguous_if_defined(bias.value()),
        .epsilon = eps,
        .centred = centred,
        .first = addend.defined() ? input : Tensor(),
        .second = contiguous_if_defined(addend.value())};
    launch(y.device(), forward);
    saved = {.x = forward.x,
             .statistics = forward.statistics,
             .weight = forward.weight,
             .centred = centred};
  }

  Tensor y, sum;
  kernels::LayerNormInputGradient saved;
};

void launch_input_gradient(kernels::LayerNormInputGradient gradient, const Tensor& dx,
                           const Tensor& addend) {
  gradient.dx = dx;
  gradient.addend = addend;
  launch(dx.device(), gradient);
}

void add_affine_gradients(const kernels::LayerNormInputGradient& saved, Gradients affine) {
  if (!affine[0].needed() && !affine[1].needed()) return;
  const Tensor dweight = empty_like(saved.weight);
  const Tensor dbias = empty_like(saved.weight);
  launch(dweight.device(),
         kernels::LayerNormWeightGradient{dweight, dbias, saved.dy, saved.x, saved.statistics});
  affine[0].add(dweight);
  affine[1].add(dbias);
}

Var normalize_rows(std::string_view op, const Var& x, const Shape& normalized_shape,
                   const Var& weight, const Var& bias, double eps, bool centred) {
  const RowNorm norm(op, x, {}, normalized_shape, weight, bias, eps, centred);
  const auto backward = [saved = norm.saved](const Tensor& dy, Gradients inputs) {
    kernels::LayerNormInputGradient gradient = saved;
    gradient.dy = contiguous(dy).view(saved.x.shape());
    inputs[0].write(natural_order(dy.dim()), [&](const Gradient::Target& to) {
      launch_input_gradient(gradient, to.tensor, to.accumulate ? to.tensor : Tensor());
    });
    add_affine_gradients(gradient, inputs.last(2));
  };
  return record({op, {{"normalized_shape", normalized_shape}, {"eps", eps}}}, norm.y,
                {x, weight, bias}, backward);
}

Vars add_and_normalize(std::string_view op, const Var& x, const Var& addend,
                       const Shape& normalized_shape, const Var& weight, const Var& bias,
                       double eps, bool centred) {
  check_operands(op, {{"the addend", addend.value()}});
  const RowNorm norm(op, x, addend, normalized_shape, weight, bias, eps, centred);
  const auto backward = [saved = norm.saved](std::span<OutputGradient> outputs, Gradients inputs) {
    Tensor dsum = outputs[0].value;
    if (const Tensor& dy = outputs[1].value; dy.defined()) {
      kernels::LayerNormInputGradient gradient = saved;
      gradient.dy = contiguous(dy).view(saved.x.shape());
      const Tensor direct =
          contiguous_if_defined(std::exchange(dsum, Tensor::empty(dy.shape(), dy.options())));
      launch_input_gradient(gradient, dsum, direct);
      add_affine_gradients(gradient, inputs.last(2));
    }
    inputs[0].add(dsum);
    inputs[1].add(dsum);
  };
  return record_outputs({op, {{"normalized_shape", normalized_shape}, {"eps", eps}}},
                        {norm.sum, norm.y}, {x, addend, weight, bias}, backward);
}

double rms_epsilon(const Var& x, std::optional<double> eps) {
  return eps.value_or(x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                  : std::numeric_limits<float>::epsilon());
}

Var normalize_groups(std::string_view op, const Var& x, std::optional<std::int64_t> groups,
                     const Var& weight, const Var& bias, double eps) {
  check_operands(op, {{"the input", x.value()},
                      {"the weight", weight.value(), /*optional=*/true},
                      {"the bias", bias.value(), /*optional=*/true}});
  if (x.dim() < (groups ? 2 : 3))
    fail("{}: expected an input [N, C, ...], got {}", op, to_string(x.shape()));
  const std::int64_t channels = x.size(1);
  const std::int64_t count = groups.value_or(channels);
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
  return normalize_rows("rms_norm", x, normalized_shape, weight, {}, rms_epsilon(x, eps),
                        /*centred=*/false);
}

Vars add_layer_norm(const Var& x, const Var& addend, const Shape& normalized_shape,
                    const Var& weight, const Var& bias, double eps) {
  return add_and_normalize("add_layer_norm", x, addend, normalized_shape, weight, bias, eps,
                           /*centred=*/true);
}

Vars add_rms_norm(const Var& x, const Var& addend, const Shape& normalized_shape, const Var& weight,
                  std::optional<double> eps) {
  return add_and_normalize("add_rms_norm", x, addend, normalized_shape, weight, {},
                           rms_epsilon(x, eps), /*centred=*/false);
}

}  // namespace reel
