// The vision transformer (Dosovitskiy and others, 2021), as ViTForImageClassification.
#include "description/words.h"
#include "fold_activation.h"
#include "models/vision.h"
#include "optional_dropout.h"

namespace reel::nn {

Layer vit(Word& config) {
  const PatchEncoder encoder(config, config.scope() / "vit", 1e-12);
  const std::int64_t width = encoder.width;
  const std::int64_t hidden = positive(config, "intermediate_size");

  const Layer tokens = encoder.with_blocks(config, [&](const Scope& own) -> Layer {
    const Sequential attention{LayerNorm(own / "layernorm_before", {width}, encoder.norm),
                               encoder.attention(own)};
    const Sequential mlp{
        LayerNorm(own / "layernorm_after", {width}, encoder.norm),
        with_activation(Linear(own / "intermediate" / "dense", width, hidden, encoder.linear),
                        encoder.activation),
        Linear(own / "output" / "dense", hidden, width, encoder.linear),
        optional_dropout(own / "output" / "dropout", encoder.dropout)};
    return [=](Var x) {
      x = x + attention(x);
      return x + mlp(x);
    };
  });
  const auto class_token = [=](const Var& x) { return select(tokens(x), 1, 0); };
  return with_linear_head(config, class_token, config.scope() / "classifier", width);
}

}  // namespace reel::nn
