// DINOv2 (Oquab and others, 2023), as Dinov2ForImageClassification.
#include "reel/core/integers.h"
#include "reel/kernels/tensors.h"

#include "description/words.h"
#include "fold_activation.h"
#include "models/vision.h"

namespace reel::nn {

Layer dinov2(Word& config) {
  const PatchEncoder encoder(config, config.scope() / "dinov2", 1e-6);
  const std::int64_t width = encoder.width;
  const std::int64_t hidden = width * positive(config, "mlp_ratio", 4);
  const bool is_gated = config.boolean("use_swiglu_ffn", false);
  const Init first_scale = init::constant(config.number("layerscale_value", 1));
  // Only pretraining uses it. It is kept so that the weights load back whole.
  (encoder.scope / "embeddings").buffer("mask_token", zeros({}).expand({1, width}));

  const auto mlp_in = [&](const Scope& own) -> Layer {
    if (!is_gated) {
      return Sequential{
          with_activation(Linear(own / "fc1", width, hidden, encoder.linear), encoder.activation),
          Linear(own / "fc2", hidden, width, encoder.linear)};
    }
    const std::int64_t half = round_up(hidden * 2 / 3, 8);
    const auto gate = [half](const Var& x) {
      const Vars halves = split(x, half, -1);
      return swiglu(halves[0], halves[1]);
    };
    return Sequential{Linear(own / "weights_in", width, 2 * half, encoder.linear), gate,
                      Linear(own / "weights_out", half, width, encoder.linear)};
  };
  const Layer tokens = encoder.with_blocks(config, [&](const Scope& own) -> Layer {
    const Sequential attention{LayerNorm(own / "norm1", {width}, encoder.norm),
                               encoder.attention(own)};
    const Parameter scale1 = (own / "layer_scale1").parameter("lambda1", {width}, first_scale);
    const Sequential mlp{LayerNorm(own / "norm2", {width}, encoder.norm), mlp_in(own / "mlp")};
    const Parameter scale2 = (own / "layer_scale2").parameter("lambda1", {width}, first_scale);
    return [=](Var x) {
      x = x + attention(x) * scale1;
      return x + mlp(x) * scale2;
    };
  });
  // The class token, and for a head also the mean of the patches.
  const auto features = [=, has_head = config.classes() > 0](const Var& x) {
    const Var all = tokens(x);
    const Var first = select(all, 1, 0);
    return has_head ? cat({first, mean(slice(all, 1, 1, all.size(1)), 1)}, 1) : first;
  };
  return with_linear_head(config, features, config.scope() / "classifier", 2 * width);
}

}  // namespace reel::nn
