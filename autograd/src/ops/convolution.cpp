#include "reel/kernels/convolution.h"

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
    fail("{}: expected a weight [out, in / groups, {}], got {}", op, sides == 1 ? "k" : "kH, kW",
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

Var convolve(std::string_view op, const Var& x, const Var& weight, const Var& bias,
             const Sliding& sliding, std::int64_t groups, Activation activation) {
  const kernels::ConvShape shape = checked_shape(op, x.shape(), weight.shape(), sliding, groups);
  check_shape(op, {"a bias", bias.value()}, {shape.out_channels});

  const Tensor images = channels_last(x.value());
  const Tensor filter = kernels::in_order(weight.value(), kernels::filter_order(x.dim()));
  const Tensor y = empty_channels_last(slid_shape(x.shape(), shape.out_channels, shape.window),
                                       images.options());
  kernels::launch(y.device(), kernels::Conv{.shape = shape,
                                            .y = y,
                                            .x = images,
                                            .filter = filter,
                                            .bias = contiguous_if_defined(bias.value()),
                                            .activation = activation});

  const Tensor mask = x.is_relu_output() && kernels::takes_mask(y.device()) ? images : Tensor();
  const auto backward = [shape, images = keep_for(weight, images), filter = keep_for(x, filter),
                         mask](OutputGradient& dy, Gradients inputs) {
    const Dims order = channels_last_order(dy.value.dim());
    const Tensor dz = through_activation_and_bias(dy, inputs[2], order);
    inputs[1].write(kernels::filter_order(dz.dim()), [&](const Gradient::Target& to) {
      launch(dz.device(), kernels::ConvFilterGradient{shape, to.tensor, dz, images, to.accumulate});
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

}  // namespace

Var conv1d(const Var& x, const Var& weight, const Var& bias, Conv1dOptions options) {
  check_convolution("conv1d", x, weight, bias, 1);
  const Sliding sliding =
      Sliding::along_sequence(weight.size(2), options.stride, options.padding, options.dilation);
  return convolve("conv1d", x, weight, bias, sliding, options.groups, options.activation);
}

Var conv2d(const Var& x, const Var& weight, const Var& bias, Conv2dOptions options) {
  check_convolution("conv2d", x, weight, bias, 2);
  const Sliding sliding{.sides = 2,
                        .kernel = {weight.size(2), weight.size(3)},
                        .stride = options.stride,
                        .padding = options.padding,
                        .dilation = options.dilation};
  return convolve("conv2d", x, weight, bias, sliding, options.groups, options.activation);
}

}  // namespace reel
