// GPT-2 (Radford and others, 2019).
#include <cmath>

#include "reel/core/fail.h"
#include "reel/nn/transformer.h"

#include "description/words.h"
#include "fold_activation.h"
#include "models/decoders.h"
#include "optional_dropout.h"

namespace reel::nn {

Layer gpt2(Word& config) {
  const Scope scope = config.scope() / "transformer";
  const std::int64_t width = positive(config, "n_embd");
  const std::int64_t heads = positive(config, "n_head");
  if (width % heads != 0) fail("'n_embd' is {}, which does not split into {} heads", width, heads);
  const std::int64_t hidden = positive(config, "n_inner", 4 * width);
  const Layer activation = activation_named(config, "activation_function", "gelu_new");
  const LayerNorm::Options norm{.eps = config.number("layer_norm_epsilon", 1e-5)};
  const double attention_dropout = config.number("attn_pdrop", 0);
  const double dropout = config.number("resid_pdrop", 0);
  const double scale =
      config.boolean("scale_attn_weights", true) ? std::sqrt(double(heads) / double(width)) : 1;
  const bool scales_by_layer = config.boolean("scale_attn_by_inverse_layer_idx", false);
  const double deviation = config.number("initializer_range", 0.02);
  const Init init = init::normal(0, deviation);

  const Embedding tokens(scope / "wte", positive(config, "vocab_size"), width, {.init = init});
  const Positions places(scope / "wpe", positive(config, "n_positions"), width, init);
  const std::int64_t layers = decoder_depth(config, "n_layer");
  const Linear::Options inward{.init = init, .bias_init = init::constant(0), .transposed = true};
  // Two in each block add to the residual stream, whose variance should not grow with the depth.
  Linear::Options outward = inward;
  outward.init = init::normal(0, deviation / std::sqrt(2 * double(layers)));

  const auto block = [&](const Scope& own, std::int64_t number) -> Layer {
    const LayerNorm ln_1(own / "ln_1", {width}, norm);
    const Linear c_attn(own / "attn" / "c_attn", width, 3 * width, inward);
    const MultiHead attend(own / "attn",
                           {.heads = heads,
                            .causal = true,
                            .dropout = attention_dropout,
                            .scale = scale / double(scales_by_layer ? number + 1 : 1)});
    const Sequential c_proj{Linear(own / "attn" / "c_proj", width, width, outward),
                            optional_dropout(own / "attn" / "resid_dropout", dropout)};
    const LayerNorm ln_2(own / "ln_2", {width}, norm);
    const Sequential mlp{
        with_activation(Linear(own / "mlp" / "c_fc", width, hidden, inward), activation),
        Linear(own / "mlp" / "c_proj", hidden, width, outward),
        optional_dropout(own / "mlp" / "dropout", dropout)};
    return [=](Var x) {
      const Vars qkv = split(c_attn(ln_1(x)), width, -1);
      const Var normed = ln_2.after_adding(x, c_proj(attend(qkv[0], qkv[1], qkv[2])));
      return x + mlp(normed);
    };
  };
  return Sequential{as_indices,
                    tokens,
                    places,
                    optional_dropout(scope / "drop", config.number("embd_pdrop", 0)),
                    decoder_blocks(config, layers, scope / "h", block),
                    decoder_head(config, LayerNorm(scope / "ln_f", {width}, norm), tokens,
                                 /*is_tied_by_default=*/true, init)};
}

}  // namespace reel::nn
