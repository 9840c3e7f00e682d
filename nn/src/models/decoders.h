// Language models, from tokens [N, L] to logits [N, L, vocabulary]. Their settings and weights have
// the names that they have in Hugging Face's transformers.
#pragma once

#include "reel/nn/description.h"
#include "reel/nn/layers.h"

namespace reel::nn {

Layer gpt2(Word& config);
Layer llama(Word& config);

/// The number of blocks, within its limit.
std::int64_t decoder_depth(Word& config, std::string_view name);

/// So many blocks, each from a numbered scope; with activation checkpointing if the configuration
/// asks for it.
Sequential decoder_blocks(Word& config, std::int64_t layers, const Scope& scope,
                          const std::function<Layer(const Scope&, std::int64_t number)>& block);

/// The last norm and `lm_head`. While decoding, it computes only the last position.
Layer decoder_head(Word& config, Layer norm, const Embedding& tokens, bool is_tied_by_default,
                   const Init& init);

}  // namespace reel::nn
