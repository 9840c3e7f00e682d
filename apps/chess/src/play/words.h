#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "reel/chess/position.h"
#include "reel/io/text.h"

namespace reel::chess {

/// Of a line of UCI.
using Words = std::vector<std::string>;

inline Words words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// The words between the first `after` and the next `before`, or the end, with single spaces.
inline std::string words_between(const Words& words, std::string_view after,
                                 std::string_view before) {
  std::string text;
  const auto start = std::ranges::find(words, after);
  if (start == words.end()) return text;
  for (auto word = start + 1; word != words.end() && *word != before; ++word) {
    text += (text.empty() ? "" : " ") + *word;
  }
  return text;
}

/// Empty if there is none.
inline std::string word_after(const Words& words, std::string_view key) {
  const auto found = std::ranges::find(words, key);
  return words.end() - found > 1 ? found[1] : std::string();
}

inline std::optional<Move> legal_move_named(const MoveList& moves, const std::string& name) {
  const Move* found = std::ranges::find(moves, lower_case(name), &Move::uci);
  return found == moves.end() ? std::nullopt : std::optional(*found);
}

}  // namespace reel::chess
