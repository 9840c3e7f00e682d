#pragma once

#include "reel/nn/description.h"

namespace reel::nn {

Vocabulary built_in_words();
/// Those of them that take images [C, H, W] or signals [C, L], and the shortcuts.
Vocabulary image_words();
/// Those that take sequences [L, width].
Vocabulary sequence_words();

/// An argument that is at least 1.
std::int64_t positive(Word& word, std::string_view name,
                      std::optional<std::int64_t> fallback = std::nullopt);

/// An argument that names an activation as transformers does.
Layer activation_named(Word& word, std::string_view argument, const char* fallback);

/// Data sets may give their inputs as floats, so whole ones are taken for indices.
Var as_indices(const Var& x);

}  // namespace reel::nn
