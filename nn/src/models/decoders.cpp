#include "models/decoders.h"

#include "reel/core/fail.h"

#include "description/words.h"

namespace reel::nn {

std::int64_t decoder_depth(Word& config, std::string_view name) {
  const std::int64_t layers = positive(config, name);
  if (layers > 1000) fail("'{}' must be at most 1000, got {}", name, layers);
  return layers;
}

Sequential decoder_blocks(Word& config, std::int64_t layers, const Scope& scope,
                          const std::function<Layer(const Scope&, std::int64_t)>& block) {
  const bool recomputes = config.boolean("gradient_checkpointing", false);
  Sequential blocks;
  for (std::int64_t number = 0; number < layers; ++number) {
    const Layer made = [own = scope / number, body = block(scope / number, number)](const Var& x) {
      return own.run("Block", [&] { return body(x); });
    };
    blocks.layers.push_back(recomputes ? checkpointed(scope / number, made) : made);
  }
  return blocks;
}

Layer decoder_head(Word& config, Layer norm, const Embedding& tokens, bool is_tied_by_default,
                   const Init& init) {
  const Shape& table = tokens.weight.value().shape();
  const bool is_tied = config.boolean("tie_word_embeddings", is_tied_by_default);
  const Linear head(config.scope() / "lm_head", table[1], table[0],
                    {.bias = false, .init = init, .tied = is_tied ? tokens.weight : Parameter()});
  return [head, norm = std::move(norm)](const Var& x) {
    return head(norm(head.scope.decoding() != nullptr ? slice(x, 1, -1, x.size(1)) : x));
  };
}

}  // namespace reel::nn
