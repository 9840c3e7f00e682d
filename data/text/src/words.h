#pragma once

#include <optional>

#include "pattern.h"
#include "settings.h"

namespace reel::text {

/// What stands for a space in SentencePiece's tokens.
inline constexpr std::string_view space_mark = "\u2581";

/// A tokenizer's normalizer and pre-tokenizer: they cut text into words, which no token spans.
class WordSplitter {
 public:
  /// Where a stretch of text stands, which decides whether a space goes in front.
  enum class Place : std::uint8_t { start, after_added_token, within };

  explicit WordSplitter(const Json& file);
  std::vector<std::string> split(std::string_view text, Place place) const;

  /// Whether tokens are made of bytes, and not of characters.
  bool is_byte_level = false;
  bool has_normalizer = false, marks_spaces = false, adds_mark = false;

 private:
  enum class Prefix : std::uint8_t { always, if_missing, at_start_if_missing };
  struct Step {
    bool marks_spaces = false;
    std::string_view prefix = {};
    Prefix when = Prefix::always;
    std::optional<Pattern> pattern = {};
  };
  static Step normalizer(const std::string& type, const Json& stage);
  static Step pre_tokenizer(const std::string& type, const Json& stage);

  std::vector<Step> steps_;
};

/// With `to` in the place of each `from`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

}  // namespace reel::text
