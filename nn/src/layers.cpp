#include "reel/nn/layers.h"

#include "reel/core/fail.h"
#include "reel/kernels/convolution.h"
#include "reel/kernels/tensors.h"

namespace reel::nn {

Linear::Linear(const Scope& scope, std::int64_t in, std::int64_t out)
    : Linear(scope, in, out, {}) {}

Linear::Linear(const Scope& scope, std::int64_t in, std::int64_t out, Options options)
    : scope(scope),
      weight(scope.parameter("weight", {out, in}, init::fan_in(in))),
      options(options) {
  if (options.bias) bias = scope.parameter("bias", {out}, init::fan_in(in));
}

Var Linear::operator()(const Var& x) const {
  return scope.run("Linear",
                   [&] { return linear(x, weight, bias, {.activation = options.activation}); });
}

Conv2d::Conv2d(const Scope& scope, std::int64_t in, std::int64_t out, Options options)
    : scope(scope), options(options) {
  if (options.groups < 1 || in % options.groups != 0 || out % options.groups != 0) {
    fail("Conv2d: {} input and {} output channels do not split into {} groups", in, out,
         options.groups);
  }
  const Shape window{in / options.groups, options.kernel.height, options.kernel.width};
  const Init first_values = init::fan_in(window.numel());
  weight = scope.parameter("weight", {out, window[0], window[1], window[2]}, first_values,
                           kernels::filter_order());
  if (options.bias) bias = scope.parameter("bias", {out}, first_values);
}

Var Conv2d::operator()(const Var& x) const {
  return scope.run("Conv2d", [&] {
    return conv2d(x, weight, bias,
                  {.stride = options.stride,
                   .padding = options.padding,
                   .dilation = options.dilation,
                   .groups = options.groups,
                   .activation = options.activation});
  });
}

BatchNorm::BatchNorm(const Scope& scope, std::int64_t channels) : BatchNorm(scope, channels, {}) {}

BatchNorm::BatchNorm(const Scope& scope, std::int64_t channels, Options options)
    : scope(scope),
      weight(scope.parameter("weight", {channels}, init::constant(1))),
      bias(scope.parameter("bias", {channels}, init::constant(0))),
      running_mean(scope.buffer("running_mean", zeros({}).expand({channels}))),
      running_var(scope.buffer("running_var", ones({}).expand({channels}))),
      num_batches_tracked(scope.buffer("num_batches_tracked", zeros({}, {.dtype = DType::int64}))),
      options(options) {}

Var BatchNorm::operator()(const Var& x) const {
  return scope.run("BatchNorm", [&] {
    return batch_norm(x, weight, bias,
                      {running_mean.value(), running_var.value(), num_batches_tracked.value()},
                      {.training = scope.training(),
                       .momentum = options.momentum,
                       .eps = options.eps,
                       .activation = options.activation});
  });
}

}  // namespace reel::nn
