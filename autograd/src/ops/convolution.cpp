#include "reel/kernels/convolution.h"

#include "support.h"

namespace reel {
namespace {

kernels::ConvShape checked_shape(const Shape& x, const Shape& weight, Conv2dOptions options) {
  if (weight.size() != 4 || weight.numel() == 0) {
    fail("conv2d: expected a weight [out, in / groups, kH, kW], got {}", to_string(weight));
  }
  const kernels::Window window = make_window("conv2d", x, {weight[2], weight[3]}, options.stride,
                                             options.padding, options.dilation);
  if (options.groups < 1 || weight[0] % options.groups != 0) {
    fail("conv2d: {} output channels do not split into {} groups", weight[0], options.groups);
  }
  if (x[1] != weight[1] * options.groups) {
    fail("conv2d: the weight {} in {} group(s) takes {} channels, but the input is {}",
         to_string(weight), options.groups, weight[1] * options.groups, to_string(x));
  }
  return {
      .window = window, .in_channels = x[1], .out_channels = weight[0], .groups = options.groups};
}

}  // namespace

Var conv2d(const Var& x, const Var& weight, const Var& bias, Conv2dOptions options) {
  check_operands("conv2d", {{"the input", x.value()},
                            {"the weight", weight.value()},
                            {"the bias", bias.value(), /*optional=*/true}});
  const kernels::ConvShape shape = checked_shape(x.shape(), weight.shape(), options);
  check_shape("conv2d", {"a bias", bias.value()}, {shape.out_channels});

  const Tensor images = channels_last(x.value());
  const Tensor filter = kernels::in_order(weight.value(), kernels::filter_order());
  const Tensor y = empty_channels_last(
      {x.size(0), shape.out_channels, shape.window.rows.out, shape.window.columns.out},
      images.options());
  kernels::launch(y.device(), kernels::Conv{.shape = shape,
                                            .y = y,
                                            .x = images,
                                            .filter = filter,
                                            .bias = contiguous_if_defined(bias.value()),
                                            .activation = options.activation});

  const auto backward = [shape, images = keep_for(weight, images), filter = keep_for(x, filter),
                         y = keep_for(options.activation, y),
                         activation = options.activation](const Tensor& dy, Gradients inputs) {
    const Tensor dz = channels_last(before_activation(activation, dy, y));
    add_column_sums(inputs[2], channel_rows(dz));
    inputs[1].write(kernels::filter_order(), [&](const Gradient::Target& to) {
      launch(dz.device(), kernels::ConvFilterGradient{shape, to.tensor, dz, images, to.accumulate});
    });
    inputs[0].write(channels_last_order(4), [&](const Gradient::Target& to) {
      launch(dz.device(), kernels::ConvInputGradient{shape, to.tensor, dz, filter, to.accumulate});
    });
  };
  return record("conv2d", y, {x, weight, bias}, backward);
}

}  // namespace reel
