// Llama (Touvron and others, 2023), with the grouped heads and stretched positions of its
// successors.
#include <algorithm>
#include <numbers>

#include "reel/core/fail.h"
#include "reel/io/text.h"
#include "reel/nn/transformer.h"

#include "description/words.h"
#include "models/decoders.h"

namespace reel::nn {
namespace {

std::vector<double> llama_frequencies(Word& config, std::int64_t head_width) {
  std::vector<double> all = rotary_frequencies(head_width, config.number("rope_theta", 10'000));
  const std::string kind = config.text("rope_type", "default");
  if (kind == "default") return all;
  if (kind != "linear" && kind != "llama3") {
    fail("reel does not implement the rope_type {}", quote(kind));
  }
  const double factor = config.number("factor");
  if (factor < 1) fail("'factor' must be at least 1, got {}", factor);
  if (kind == "linear") {
    for (double& frequency : all) frequency /= factor;
    return all;
  }
  // Waves that are short beside the original context stay, and long ones are stretched.
  const double low = config.number("low_freq_factor");
  const double high = config.number("high_freq_factor");
  const double context = config.number("original_max_position_embeddings");
  if (low >= high) fail("'low_freq_factor' must be below 'high_freq_factor'");
  for (double& frequency : all) {
    const double turns = context * frequency / (2 * std::numbers::pi);
    const double kept = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    frequency *= kept + (1 - kept) / factor;
  }
  return all;
}

}  // namespace

Layer llama(Word& config) {
  const Scope scope = config.scope() / "model";
  const std::int64_t width = positive(config, "hidden_size");
  const std::int64_t hidden = positive(config, "intermediate_size");
  const std::int64_t heads = positive(config, "num_attention_heads");
  const std::int64_t head_width = positive(config, "head_dim", width / heads);
  const MultiHeadOptions attention{
      .heads = heads,
      .causal = true,
      .dropout = config.number("attention_dropout", 0),
      .key_value_heads = positive(config, "num_key_value_heads", heads),
      .rotary = llama_frequencies(config, head_width)};
  const RmsNorm::Options norm{.eps = config.number("rms_norm_eps", 1e-6)};
  const Init init = init::normal(0, config.number("initializer_range", 0.02));
  const auto with_bias_if = [&](std::string_view setting) {
    return Linear::Options{
        .bias = config.boolean(setting, false), .init = init, .bias_init = init::constant(0)};
  };
  const Linear::Options projection = with_bias_if("attention_bias");
  const Linear::Options gated = with_bias_if("mlp_bias");

  const std::int64_t vocabulary = positive(config, "vocab_size");
  Embedding::Options table{.init = init};
  if (const std::int64_t pad = config.integer("pad_token_id", vocabulary); pad != vocabulary) {
    table.padding_idx = pad;
  }
  const Embedding tokens(scope / "embed_tokens", vocabulary, width, table);

  const auto block = [&](const Scope& own, std::int64_t) -> Layer {
    const Scope inner = own / "self_attn";
    const std::int64_t shared = attention.key_value_heads * head_width;
    const RmsNorm first_norm(own / "input_layernorm", {width}, norm);
    const Linear q_proj(inner / "q_proj", width, heads * head_width, projection);
    const Linear k_proj(inner / "k_proj", width, shared, projection);
    const Linear v_proj(inner / "v_proj", width, shared, projection);
    const MultiHead attend(inner, attention);
    const Linear o_proj(inner / "o_proj", heads * head_width, width, projection);
    const RmsNorm second_norm(own / "post_attention_layernorm", {width}, norm);
    const SwiGlu mlp(own / "mlp", width, hidden, gated);
    return [=](Var x) {
      const Var normed = first_norm(x);
      const Vars qkv{q_proj(normed), k_proj(normed), v_proj(normed)};
      const Var mixed = second_norm.after_adding(x, o_proj(attend(qkv[0], qkv[1], qkv[2])));
      return x + mlp(mixed);
    };
  };
  return Sequential{
      as_indices, tokens,
      decoder_blocks(config, decoder_depth(config, "num_hidden_layers"), scope / "layers", block),
      decoder_head(config, RmsNorm(scope / "norm", {width}, norm), tokens,
                   /*is_tied_by_default=*/false, init)};
}

}  // namespace reel::nn
