#include "reel/kernels/convolution.h"

#include "reel/autograd/packed_filters.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/fused.h"

#include "support.h"
#include "window.h"

namespace reel {
namespace {

void check_convolution(std::string_view op, const Var& x, const Var& weight, const Var& bias,
                       int sides) {
  check_operands(op, {{"the input", x.value()},
                      {"the weight", weight.value()},
                      {"the bias", bias.value(), /*optional=*/true}});
  if (weight.dim() != 2 + sides || weight.value().numel() == 0) {
    fail("{}: expected a weight [{} / groups, {}], got {}", op,
         op.starts_with("conv_transpose") ? "in, out" : "out, in", sides == 1 ? "k" : "kH, kW",
         to_string(weight.shape()));
  }
}

kernels::ConvShape checked_shape(std::string_view op, const Shape& x, const Shape& weight,
                                 const Sliding& sliding, std::int64_t groups) {
  const kernels::Window window = make_window(op, x, sliding);
  if (groups < 1 || weight[0] % groups != 0) {
    fail("{}: {} output channels do not split into {} groups", op, weight[0], groups);
  }
  if (x[1] != weight[1] * groups) {
    fail("{}: the weight {} in {} group(s) takes {} channels, but the input is {}", op,
         to_string(weight), groups, weight[1] * groups, to_string(x));
  }
  return {.window = window, .in_channels = x[1], .out_channels = weight[0], .groups = groups};
}

Tensor packed_for(kernels::Conv conv, PackedFilters& kept) {
  const std::int64_t bytes = kernels::packed_filter_bytes(conv);
  if (bytes == 0) return {};
  if (kept.contains(bytes)) return kept.at(bytes);
  conv.packed = Tensor::empty({bytes}, {DType::uint8, conv.y.device()});
  launch(conv.y.device(), kernels::PackFilter{conv});
  return kept[bytes] = conv.packed;
}

Var convolve(std::string_view op, const Var& x, const Var& weight, const Var& bias,
             const Sliding& sliding, std::int64_t groups, Activation activation,
             PackedFilters* kept) {
  if (keeps_slope(activation)) {
    return activate(convolve(op, x, weight, bias, sliding, groups, Activation::none, kept),
                    activation);
  }
  const kernels::ConvShape shape = checked_shape(op, x.shape(), weight.shape(), sliding, groups);
  check_shape(op, {"a bias", bias.value()}, {shape.out_channels});

  const Tensor images = channels_last(x.value());
  const Tensor filter = kernels::in_order(weight.value(), kernels::filter_order(x.dim()));
  const Tensor y = empty_channels_last(slid_shape(x.shape(), shape.out_channels, shape.window),
                                       images.options());
  kernels::Conv conv{shape, y, images, filter, contiguous_if_defined(bias.value()), activation};
  if (kept != nullptr) conv.packed = packed_for(conv, *kept);
  launch(y.device(), conv);

  const Tensor mask = x.is_relu_output() ? images : Tensor();
  const auto backward = [shape, images = keep_for(weight, images), filter = keep_for(x, filter),
                         mask](OutputGradient& dy, Gradients inputs) {
    const Dims order = channels_last_order(dy.value.dim());
    // A pass through the activation gives the bias's gradient on its way; else the filter's can.
    const bool is_fused = dy.activation == Activation::none && inputs[1].needed() &&
                          inputs[2].needed() && kernels::has_fused_kernels(dy.value.device()) &&
                          kernels::is_implicit_gemm(shape);
    const Tensor dz = is_fused ? kernels::in_order(dy.value, order)
                               : through_activation_and_bias(dy, inputs[2], order);
    inputs[1].write(kernels::filter_order(dz.dim()), [&](const Gradient::Target& to) {
      const kernels::ConvFilterGradient of_filter{shape, to.tensor, dz, images, to.accumulate};
      if (!is_fused) return launch(dz.device(), of_filter);
      inputs[2].write({0}, [&](const Gradient::Target& of_bias) {
        launch_fused(dz.device(),
                     kernels::ConvGradients{of_filter, of_bias.tensor, of_bias.accumulate});
      });
    });
    inputs[0].masked(mask.defined()).write(order, [&](const Gradient::Target& to) {
      launch(dz.device(),
             kernels::ConvInputGradient{shape, to.tensor, dz, filter, to.accumulate, mask});
    });
  };
  return record({op,
                 {{"stride", dims_of(sliding.stride)},
                  {"padding", dims_of(sliding.padding)},
                  {"dilation", dims_of(sliding.dilation)},
                  {"groups", groups}},
                 activation},
                y, {x, weight, bias}, backward);
}

// The input's gradient of the convolution that leads from its output back to x.
Var convolve_transposed(std::string_view op, const Var& x, const Var& weight, const Var& bias,
                        const Sliding& sliding, Size2d output_padding, std::int64_t groups) {
  Shape spread = unslid_shape(op, x.shape(), sliding, output_padding);
  if (groups < 1 || weight.size(0) % groups != 0 || x.size(1) != weight.size(0)) {
    fail("{}: the weight {} in {} group(s) does not fit the input {}", op,
         to_string(weight.shape()), groups, to_string(x.shape()));
  }
  spread[1] = weight.size(1) * groups;
  const kernels::ConvShape shape = checked_shape(op, spread, weight.shape(), sliding, groups);
  check_shape(op, {"a bias", bias.value()}, {spread[1]});

  const Tensor images = channels_last(x.value());
  const Tensor filter = kernels::in_order(weight.value(), kernels::filter_order(x.dim()));
  const Tensor y = empty_channels_last(spread, images.options());
  launch(y.device(), kernels::ConvInputGradient{shape, y, images, filter});
  if (bias.defined())
    kernels::map_into(channel_rows(y), kernels::Add{}, channel_rows(y), bias.value());

  const auto backward = [shape, images = keep_for(weight, images), filter = keep_for(x, filter),
                         from = x.shape()](OutputGradient& dy, Gradients inputs) {
    const Tensor dz = through_activation_and_bias(dy, inputs[2], channels_last_order(from.size()));
    inputs[1].write(kernels::filter_order(dz.dim()), [&](const Gradient::Target& to) {
      launch(dz.device(), kernels::ConvFilterGradient{shape, to.tensor, images, dz, to.accumulate});
    });
    if (!inputs[0].needed()) return;
    const Tensor dx = empty_channels_last(from, dz.options());
    launch(dz.device(), kernels::Conv{.shape = shape, .y = dx, .x = dz, .filter = filter});
    inputs[0].add(dx);
  };
  return record({op,
                 {{"stride", dims_of(sliding.stride)},
                  {"padding", dims_of(sliding.padding)},
                  {"output_padding", dims_of(output_padding)},
                  {"dilation", dims_of(sliding.dilation)},
                  {"groups", groups}}},
                y, {x, weight, bias}, backward);
}

}  // namespace

Var convolve_packed(const Var& x, const Var& weight, const Var& bias, Conv1dOptions options,
                    PackedFilters* kept) {
  check_convolution("conv1d", x, weight, bias, 1);
  const Sliding sliding =
      Sliding::along_sequence(weight.size(2), options.stride, options.padding, options.dilation);
  return convolve("conv1d", x, weight, bias, sliding, options.groups, options.activation, kept);
}

Var convolve_packed(const Var& x, const Var& weight, const Var& bias, Conv2dOptions options,
                    PackedFilters* kept) {
  check_convolution("conv2d", x, weight, bias, 2);
  const Sliding sliding{.sides = 2,
                        .kernel = {weight.size(2), weight.size(3)},
                        .stride = options.stride,
                        .padding = options.padding,
                        .dilation = options.dilation};
  return convolve("conv2d", x, weight, bias, sliding, options.groups, options.activation, kept);
}

Var conv1d(const Var& x, const Var& weight, const Var& bias, Conv1dOptions options) {
  return convolve_packed(x, weight, bias, options, nullptr);
}

Var conv2d(const Var& x, const Var& weight, const Var& bias, Conv2dOptions options) {
  return convolve_packed(x, weight, bias, options, nullptr);
}

Var conv_transpose1d(const Var& x, const Var& weight, const Var& bias,
                     ConvTranspose1dOptions options) {
  check_convolution("conv_transpose1d", x, weight, bias, 1);
  const Sliding sliding =
      Sliding::along_sequence(weight.size(2), options.stride, options.padding, options.dilation);
  return convolve_transposed("conv_transpose1d", x, weight, bias, sliding,
                             {0, options.output_padding}, options.groups);
}

Var conv_transpose2d(const Var& x, const Var& weight, const Var& bias,
                     ConvTranspose2dOptions options) {
  check_convolution("conv_transpose2d", x, weight, bias, 2);
  const Sliding sliding{
      2, {weight.size(2), weight.size(3)}, options.stride, options.padding, options.dilation};
  return convolve_transposed("conv_transpose2d", x, weight, bias, sliding, options.output_padding,
                             options.groups);
}

}  // namespace reel
