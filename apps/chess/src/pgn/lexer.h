#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "reel/io/line_reader.h"

namespace reel::chess {

/// Its views are valid until the next token is read.
struct PgnToken {
  enum class Kind : std::uint8_t { tag, move_number, move, null_move, score, result, fault, end };

  Kind kind;
  std::string_view
      text;  ///< a tag's name, the number, the move, the score, the result, or what is wrong
  std::string_view value;  ///< of a tag, with its escapes left in
  std::int64_t line;
};

/// Splits PGN into the tokens that a main line depends on. Of a comment only its [%eval] comes out,
/// and nothing of variations, annotations and prose between games.
class PgnLexer {
 public:
  static constexpr int max_variation_depth = 1000;
  static constexpr std::size_t max_word_bytes = 255;

  explicit PgnLexer(const std::filesystem::path& path) : lines_(path) {}

  PgnToken next();

 private:
  using Kind = PgnToken::Kind;

  PgnToken token(Kind kind, std::string_view text = {}, std::string_view value = {}) const;
  bool next_line();
  bool skip_space();
  std::optional<PgnToken> step();
  std::optional<PgnToken> skip_comment();
  std::optional<PgnToken> read_word();
  PgnToken read_tag();
  PgnToken unclosed_variation();

  LineReader lines_;
  std::string_view rest_;  // of the current line
  std::string word_;
  bool in_game_ = false;  // from a tag or a move until a result
  int depth_ = 0;         // of variations
  std::int64_t variation_line_ = 0;
};

}  // namespace reel::chess
