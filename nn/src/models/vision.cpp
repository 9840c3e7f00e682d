#include "models/vision.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/transformer.h"

#include "description/words.h"
#include "models/decoders.h"
#include "optional_dropout.h"

namespace reel::nn {
namespace {

// A class token and the patches, with positions that are interpolated for images of another size.
Layer patch_tokens(Word& config, const Scope& scope, std::int64_t width) {
  const std::int64_t channels = image_channels(config);
  const std::int64_t patch = positive(config, "patch_size");
  const std::int64_t side = positive(config, "image_size") / patch;
  const Init init = init::normal(0, 0.02);
  const Parameter token = scope.parameter("cls_token", {1, 1, width}, init);
  const Parameter positions =
      scope.parameter("position_embeddings", {1, 1 + side * side, width}, init);
  const Sequential project{image_input(config, channels),
                           Conv2d(scope / "patch_embeddings" / "projection", channels, width,
                                  {.kernel = patch, .stride = patch})};
  return [=](const Var& x) {
    const Var patches = project(x);
    const Vars places = split(positions, {1, side * side}, 1);
    const Var grid = permute(reshape(places[1], {1, side, side, width}), {0, 3, 1, 2});
    const Var placed =
        patches + interpolate(grid, {patches.size(2), patches.size(3)}, Interpolation::cubic);
    return cat(
        {expand(token + places[0], {x.size(0), 1, width}), transpose(flatten(placed, 2), 1, 2)}, 1);
  };
}

}  // namespace

std::int64_t image_channels(Word& config) {
  if (config.input().size() != 3) fail("expected images [C, H, W]");
  const std::int64_t given = config.input()[0];
  const std::int64_t channels = positive(config, "num_channels", given);
  if (given != 1 && given != channels)
    fail("it takes images of {} channels, or grey ones", channels);
  return channels;
}

Layer image_input(Word& config, std::int64_t channels) {
  const auto repeated = [channels](const Var& x) {
    return x.size(1) == 1 && channels > 1 ? expand(x, {x.size(0), channels, x.size(2), x.size(3)})
                                          : x;
  };
  const std::vector<double> means = config.numbers("mean");
  std::vector<double> variances = config.numbers("std");
  if (means.empty() && variances.empty()) return repeated;
  if (std::ssize(means) != channels || std::ssize(variances) != channels ||
      std::ranges::min(variances) <= 0) {
    fail("'mean' and 'std' need a number for each of {} channels, and 'std' above 0", channels);
  }
  for (double& each : variances) each *= each;
  const Scope scope = config.scope();
  return
      [=, mean = scope.constant(Tensor::from(means)),
       variance = scope.constant(Tensor::from(variances)), one = scope.constant(ones({channels})),
       zero = scope.constant(zeros({channels}))](const Var& x) {
        return batch_norm(repeated(x), one.value(), zero.value(), {mean.value(), variance.value()},
                          {.training = false, .eps = 0});
      };
}

Layer with_linear_head(Word& config, Layer backbone, const Scope& scope, std::int64_t width) {
  const Layer head =
      config.classes() > 0 ? Layer(Linear(scope, width, config.classes())) : std::identity();
  return with_head(config.scope(), std::move(backbone), head);
}

PatchEncoder::PatchEncoder(Word& config, Scope scope, double usual_eps)
    : scope(std::move(scope)),
      width(positive(config, "hidden_size")),
      heads(positive(config, "num_attention_heads")),
      qkv_bias(config.boolean("qkv_bias", true)),
      dropout(config.number("hidden_dropout_prob", 0)),
      attention_dropout(config.number("attention_probs_dropout_prob", 0)),
      activation(activation_named(config, "hidden_act", "gelu")),
      norm{.eps = config.number("layer_norm_eps", usual_eps)} {}

Layer PatchEncoder::attention(const Scope& block) const {
  const Scope inner = block / "attention" / "attention";
  const Scope outer = block / "attention" / "output";
  Linear::Options projection = linear;
  projection.bias = qkv_bias;
  const Linear query(inner / "query", width, width, projection);
  const Linear key(inner / "key", width, width, projection);
  const Linear value(inner / "value", width, width, projection);
  const MultiHead attend(inner, {.heads = heads, .dropout = attention_dropout});
  const Sequential output{Linear(outer / "dense", width, width, linear),
                          optional_dropout(outer / "dropout", dropout)};
  return [=](const Var& x) {
    const Vars qkv{query(x), key(x), value(x)};
    return output(attend(qkv[0], qkv[1], qkv[2]));
  };
}

Layer PatchEncoder::with_blocks(Word& config,
                                const std::function<Layer(const Scope&)>& block) const {
  return Sequential{patch_tokens(config, scope / "embeddings", width),
                    optional_dropout(scope / "embeddings" / "dropout", dropout),
                    decoder_blocks(config, decoder_depth(config, "num_hidden_layers"),
                                   scope / "encoder" / "layer",
                                   [&](const Scope& own, std::int64_t) { return block(own); }),
                    LayerNorm(scope / "layernorm", {width}, norm)};
}

}  // namespace reel::nn
