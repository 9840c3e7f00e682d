#pragma once

#include <optional>
#include <string_view>

#include "rules/bitboard.h"

namespace reel::chess {

/// In the order of Piece.
inline constexpr std::string_view upper_piece_letters = "PNBRQK";
inline constexpr std::string_view lower_piece_letters = "pnbrqk";

constexpr char upper_letter(Piece piece) { return upper_piece_letters[static_cast<int>(piece)]; }
constexpr char lower_letter(Piece piece) { return lower_piece_letters[static_cast<int>(piece)]; }

/// Piece::none if the letter is not among `letters`.
constexpr Piece piece_of(char letter, std::string_view letters) {
  const std::size_t place = letters.find(letter);
  return place == std::string_view::npos ? Piece::none : static_cast<Piece>(place);
}
/// For a letter in either case.
constexpr Piece piece_of(char letter) {
  return piece_of(letter, letter >= 'a' ? lower_piece_letters : upper_piece_letters);
}

constexpr bool is_file(char c) { return c >= 'a' && c <= 'h'; }
constexpr bool is_rank(char c) { return c >= '1' && c <= '8'; }

constexpr std::optional<Square> parse_square(std::string_view text) {
  if (text.size() != 2 || !is_file(text[0]) || !is_rank(text[1])) return std::nullopt;
  return square_at(text[0] - 'a', text[1] - '1');
}

constexpr std::string_view color_name(Color color) {
  return color == Color::white ? "White" : "Black";
}

/// Whether Position::parse_san could take this for a move in some position.
bool looks_like_move(std::string_view text);

}  // namespace reel::chess
