// What only running a language model can show, on a few random tokens below `vocabulary`.
#pragma once

#include "reel/nn/model.h"

namespace reel {

/// Whether a position's logits depend on later tokens, which would be reading the answer.
bool sees_later_tokens(const nn::Model& model, std::int64_t vocabulary, std::int64_t context);

/// Whether nn::Decoding gives the logits that the whole sequence does.
bool can_decode(const nn::Model& model, std::int64_t vocabulary, std::int64_t context);

}  // namespace reel
