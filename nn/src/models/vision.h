// The architectures for images, and what they share. They take images from 0 to 1, and have as many
// outputs as the description has classes; with none, they give their features.
#pragma once

#include "reel/nn/description.h"
#include "reel/nn/layers.h"

namespace reel::nn {

Layer resnet(Word& config);
Layer vit(Word& config);
Layer dinov2(Word& config);

/// The channels that the weights take: "num_channels", or else the input's.
std::int64_t image_channels(Word& config);
/// Repeats a grey channel as often as that, and normalises by "mean" and "std", if they are given.
Layer image_input(Word& config, std::int64_t channels);

/// with_head(), for a linear head under `scope` on `width` features.
Layer with_linear_head(Word& config, Layer backbone, const Scope& scope, std::int64_t width);

/// What ViT and DINOv2 share, under transformers' names.
struct PatchEncoder {
  PatchEncoder(Word& config, Scope scope, double usual_eps);

  /// Self-attention with its projections, under `block` / "attention".
  Layer attention(const Scope& block) const;
  /// Images to tokens [N, 1 + patches, width], through all blocks and the last norm.
  Layer with_blocks(Word& config, const std::function<Layer(const Scope&)>& block) const;

  Scope scope;
  std::int64_t width, heads;
  bool qkv_bias;
  double dropout, attention_dropout;
  Layer activation;
  LayerNorm::Options norm;
  Linear::Options linear{.init = init::normal(0, 0.02), .bias_init = init::constant(0)};
};

}  // namespace reel::nn
