#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <iterator>

#include "reel/chess/position.h"

namespace reel::chess {

constexpr int file_of(Square square) { return square & 7; }
constexpr int rank_of(Square square) { return square >> 3; }
constexpr Square square_at(int file, int rank) { return 8 * rank + file; }

constexpr Bitboard bit(Square square) { return Bitboard{1} << square; }
constexpr Bitboard file_mask(int file) { return Bitboard{0x0101'0101'0101'0101} << file; }
constexpr Bitboard rank_mask(int rank) { return Bitboard{0xff} << (8 * rank); }

inline constexpr Bitboard all_squares = ~Bitboard{0};
inline constexpr Bitboard dark_squares = 0xaa55'aa55'aa55'aa55;
inline constexpr Bitboard back_ranks = rank_mask(0) | rank_mask(7);

/// The lowest square of a set that is not empty.
constexpr Square first_square(Bitboard set) { return std::countr_zero(set); }
constexpr bool several(Bitboard set) { return (set & (set - 1)) != 0; }

/// The rank that is `rank` steps from a side's own edge of the board.
constexpr int relative_rank(Color color, int rank) {
  return color == Color::white ? rank : 7 - rank;
}
/// What a step of this side's pawns adds to a square.
constexpr int forward(Color color) { return color == Color::white ? 8 : -8; }
constexpr Square king_home(Color color) { return square_at(4, relative_rank(color, 0)); }

/// The squares of the rooks that castle, in a FEN's order: KQkq.
inline constexpr std::array<Square, 4> castling_corners = {7, 0, 63, 56};

/// The squares of a set in rising order: `for (Square square : Squares(set))`.
class Squares {
 public:
  explicit constexpr Squares(Bitboard set) : rest_(set) {}

  constexpr Squares begin() const { return *this; }
  static constexpr std::default_sentinel_t end() { return {}; }

  constexpr Square operator*() const { return first_square(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(std::default_sentinel_t) const { return rest_ == 0; }

 private:
  Bitboard rest_;
};

}  // namespace reel::chess
