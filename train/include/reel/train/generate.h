// Text from a language model.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "reel/data/tokenizer.h"
#include "reel/train/model_file.h"

namespace reel {

/// A model with all that generate needs beside it.
struct LanguageModel {
  /// From load_model or load_pretrained. Any other kind of model is an error.
  explicit LanguageModel(SavedModel saved);

  nn::Model model;
  Tokenizer tokenizer;
  /// The most tokens that it sees at once.
  std::int64_t context = 0;
  /// Any of these ends a text.
  Tokens end_tokens;
  /// Whether it runs with a key-value cache; not if a layer mixes positions without keeping state.
  bool is_cached = true;
};

/// How the next token is drawn. As in transformers, top_p applies to what top_k has left.
struct Sampling {
  /// Divides the logits; 0 takes the most probable token.
  double temperature = 0.8;
  /// Only so many of the most probable tokens; 0 means all.
  std::int64_t top_k = 0;
  /// Only the fewest whose probabilities add up to this.
  double top_p = 1;
};
/// The token for one uniform number in [0, 1).
std::int64_t sample_token(const std::vector<float>& logits, const Sampling& sampling,
                          double uniform);

/// For generate.
struct GenerateOptions {
  /// The most to add.
  std::int64_t tokens = 200;
  Sampling sampling = {};
  std::uint64_t seed = 0;
  /// Gets the text as it comes, in whole characters.
  std::function<void(std::string_view)> on_text = {};
};

/// What generate gives.
struct Generation {
  /// Without the prompt, and without an end token.
  std::string text;
  Tokens prompt_tokens, tokens;
  /// Over all of the call, the prompt's time included.
  double tokens_per_second = 0;
};

/// Continues the prompt. An empty one stands for the start of a document, or of a line. Whenever
/// the context is full, the model forgets its first quarter.
Generation generate(const LanguageModel& language, std::string_view prompt,
                    const GenerateOptions& options = {});

}  // namespace reel
