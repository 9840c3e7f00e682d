#include "reel/nn/layers.h"

#include <cmath>

#include "reel/core/fail.h"
#include "reel/kernels/convolution.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/replayable.h"

#include "folding.h"
#include "store.h"

namespace reel::nn {
namespace {

template <class Conv>
void add_filter(std::string_view kind, const Scope& scope, Conv& conv, std::int64_t in,
                std::int64_t out, Shape shape) {
  const std::int64_t groups = conv.options.groups;
  if (groups < 1 || in % groups != 0 || out % groups != 0) {
    fail("{}: {} input and {} output channels do not split into {} groups", kind, in, out, groups);
  }
  constexpr bool is_transposed = std::is_same_v<Conv, ConvTranspose>;
  shape.insert(0, (is_transposed ? out : in) / groups);
  const Init first_values = init::fan_in(shape.numel());
  shape.insert(0, is_transposed ? in : out);
  conv.weight =
      scope.parameter("weight", shape, conv.options.init ? conv.options.init : first_values,
                      kernels::filter_order(shape.size()));
  if (conv.options.bias) conv.bias = scope.parameter("bias", {out}, first_values);
}

}  // namespace

Var Sequential::operator()(Var x) const {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    Var both = i + 1 < layers.size() ? apply_folded(layers[i], layers[i + 1], x) : Var();
    if (both.defined()) ++i;
    x = both.defined() ? std::move(both) : layers[i](x);
  }
  return x;
}

Linear::Linear(const Scope& scope, std::int64_t in, std::int64_t out)
    : Linear(scope, in, out, {}) {}

Linear::Linear(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options)
    : scope(scope), weight(options.tied), options(options) {
  const Shape shape = options.transposed ? Shape{in, out} : Shape{out, in};
  if (!weight.defined()) {
    // In memory it is [out, in] either way.
    weight = scope.parameter("weight", shape, options.init ? options.init : init::fan_in(in),
                             options.transposed ? Dims{1, 0} : Dims{0, 1});
  } else if (weight.value().shape() != shape) {
    fail("Linear: the tied weight is {}, not {}", to_string(weight.value().shape()),
         to_string(shape));
  }
  if (options.bias) {
    bias = scope.parameter("bias", {out}, options.bias_init ? options.bias_init : init::fan_in(in));
  }
}

Var Linear::operator()(const Var& x) const {
  return scope.run(
      "Linear", [&] { return linear(x, weight, bias, {options.activation, options.transposed}); });
}

Conv1d::Conv1d(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options)
    : scope(scope), options(options) {
  add_filter("Conv1d", scope, *this, in, out, {options.kernel});
}

Var Conv1d::operator()(const Var& x) const {
  return scope.run("Conv1d", [&] { return nn::apply(*this, x); });
}

Conv2d::Conv2d(const Scope& scope, std::int64_t in, std::int64_t out, const Options& options)
    : scope(scope), options(options) {
  add_filter("Conv2d", scope, *this, in, out, {options.kernel.height, options.kernel.width});
}

Var Conv2d::operator()(const Var& x) const {
  return scope.run("Conv2d", [&] { return nn::apply(*this, x); });
}

ConvTranspose::ConvTranspose(const Scope& scope, std::int64_t in, std::int64_t out,
                             const Options& options)
    : scope(scope), options(options) {
  if (options.sides != 1 && options.sides != 2) fail("ConvTranspose: sides must be 1 or 2");
  const auto [height, width] = options.kernel;
  add_filter("ConvTranspose", scope, *this, in, out,
             options.sides == 1 ? Shape{width} : Shape{height, width});
}

Var ConvTranspose::operator()(const Var& x) const {
  return scope.run("ConvTranspose", [&] {
    const Options& o = options;
    if (o.sides == 2) {
      return conv_transpose2d(x, weight, bias,
                              {o.stride, o.padding, o.output_padding, o.groups, o.dilation});
    }
    return conv_transpose1d(
        x, weight, bias,
        {o.stride.width, o.padding.width, o.output_padding.width, o.groups, o.dilation.width});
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

LayerNorm::LayerNorm(const Scope& scope, const Shape& normalized_shape)
    : LayerNorm(scope, normalized_shape, {}) {}

LayerNorm::LayerNorm(const Scope& scope, const Shape& normalized_shape, Options options)
    : scope(scope), normalized_shape(normalized_shape), options(options) {
  if (!options.elementwise_affine) return;
  weight = scope.parameter("weight", normalized_shape, init::constant(1));
  if (options.bias) bias = scope.parameter("bias", normalized_shape, init::constant(0));
}

Var LayerNorm::operator()(const Var& x) const {
  return scope.run("LayerNorm",
                   [&] { return layer_norm(x, normalized_shape, weight, bias, options.eps); });
}

Var LayerNorm::after_adding(Var& stream, const Var& change) const {
  return scope.run("LayerNorm", [&] {
    const Vars both = add_layer_norm(stream, change, normalized_shape, weight, bias, options.eps);
    stream = both[0];
    return both[1];
  });
}

GroupNorm::GroupNorm(const Scope& scope, std::int64_t groups, std::int64_t channels)
    : GroupNorm(scope, groups, channels, {}) {}

GroupNorm::GroupNorm(const Scope& scope, std::int64_t groups, std::int64_t channels,
                     Options options)
    : scope(scope), groups(groups), options(options) {
  if (!options.affine) return;
  weight = scope.parameter("weight", {channels}, init::constant(1));
  bias = scope.parameter("bias", {channels}, init::constant(0));
}

Var GroupNorm::operator()(const Var& x) const {
  return scope.run("GroupNorm", [&] { return group_norm(x, groups, weight, bias, options.eps); });
}

RmsNorm::RmsNorm(const Scope& scope, const Shape& normalized_shape)
    : RmsNorm(scope, normalized_shape, {}) {}

RmsNorm::RmsNorm(const Scope& scope, const Shape& normalized_shape, Options options)
    : scope(scope), normalized_shape(normalized_shape), options(options) {
  if (!options.elementwise_affine) return;
  weight = scope.parameter("weight", normalized_shape, init::constant(1));
}

Var RmsNorm::operator()(const Var& x) const {
  return scope.run("RmsNorm", [&] { return rms_norm(x, normalized_shape, weight, options.eps); });
}

Var RmsNorm::after_adding(Var& stream, const Var& change) const {
  return scope.run("RmsNorm", [&] {
    const Vars both = add_rms_norm(stream, change, normalized_shape, weight, options.eps);
    stream = both[0];
    return both[1];
  });
}

Dropout::Dropout(const Scope& scope, double p)
    : scope(scope),
      p(p),
      stream(scope.random() / "dropout"),
      step(scope.training_state("step", zeros({}, {.dtype = DType::int64}))) {
  if (std::isnan(p) || p < 0 || p > 1) {
    fail("Dropout: the probability must be from 0 to 1, got {}", p);
  }
}

Var Dropout::operator()(const Var& x) const {
  return scope.run("Dropout", [&] { return dropout(x, p, stream, options()); });
}

DropoutOptions Dropout::options() const {
  return {.training = scope.training(), .step = step.value(), .first_row = scope.first_row()};
}

Embedding::Embedding(const Scope& scope, std::int64_t count, std::int64_t width)
    : Embedding(scope, count, width, {}) {}

Embedding::Embedding(const Scope& scope, std::int64_t count, std::int64_t width,
                     const Options& options)
    : scope(scope), padding_idx(options.padding_idx) {
  if (padding_idx && (*padding_idx < -count || *padding_idx >= count)) {
    fail("Embedding: padding_idx is {}, but there are {} rows", *padding_idx, count);
  }
  const auto first_values = [options](const Shape& shape, RandomStream stream) {
    Tensor values = options.init(shape, stream);
    if (options.padding_idx) fill((values = clone(values)).select(0, *options.padding_idx), 0);
    return values;
  };
  weight = scope.parameter("weight", {count, width}, first_values);
}

Var Embedding::operator()(const Var& indices) const {
  return scope.run("Embedding", [&] { return embedding(indices, weight, padding_idx); });
}

Layer with_head(const Scope& scope, Layer backbone, Layer head) {
  store_of(scope).has_backbone = true;
  const bool replays = is_replayable(backbone) && is_replayable(head);
  const Layer both = [scope, backbone = std::move(backbone), head = std::move(head)](const Var& x) {
    const Var features = x.dim() == 2 ? x : backbone(x);
    return store_of(scope).stops_at_features ? features : head(features);
  };
  return replays ? replayable(both) : both;
}

}  // namespace reel::nn
