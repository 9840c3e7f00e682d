#pragma once

// Which squares a piece attacks. The tables take 4 KB and are made by the compiler.

#include <array>
#include <initializer_list>

#include "rules/bitboard.h"

namespace reel::chess {

using SquareTable = std::array<Bitboard, 64>;

struct Step {
  int files, ranks;
};

/// For each square, those reached by taking one of `steps` up to `reach` times on an empty board.
constexpr SquareTable reachable(std::initializer_list<Step> steps, int reach) {
  SquareTable table{};
  for (Square from = 0; from < 64; ++from) {
    for (const Step step : steps) {
      for (int n = 1; n <= reach; ++n) {
        const int file = file_of(from) + n * step.files;
        const int rank = rank_of(from) + n * step.ranks;
        if (file >= 0 && file < 8 && rank >= 0 && rank < 8) {
          table[from] |= bit(square_at(file, rank));
        }
      }
    }
  }
  return table;
}

inline constexpr SquareTable knight_attacks =
    reachable({{1, 2}, {2, 1}, {2, -1}, {1, -2}, {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}}, 1);
inline constexpr SquareTable king_attacks =
    reachable({{0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}}, 1);
inline constexpr SquareTable white_pawn_attacks = reachable({{-1, 1}, {1, 1}}, 1);
inline constexpr SquareTable black_pawn_attacks = reachable({{-1, -1}, {1, -1}}, 1);

// Each line through a square, without that square.
inline constexpr SquareTable along_file = reachable({{0, 1}, {0, -1}}, 7);
inline constexpr SquareTable along_diagonal = reachable({{1, 1}, {-1, -1}}, 7);
inline constexpr SquareTable along_antidiagonal = reachable({{1, -1}, {-1, 1}}, 7);

/// [what occupies the files b to g][a rook's file]: the files that it attacks within its rank.
inline constexpr auto attacks_in_rank = [] {
  std::array<std::array<std::uint8_t, 8>, 64> table{};
  for (int inner = 0; inner < 64; ++inner) {
    for (int from = 0; from < 8; ++from) {
      for (const int step : {-1, 1}) {
        for (int file = from + step; file >= 0 && file < 8; file += step) {
          table[inner][from] |= 1 << file;
          if ((inner << 1) & (1 << file)) break;
        }
      }
    }
  }
  return table;
}();

/// Attacks along a line with one square on each rank. Subtracting the slider's bit flips all bits
/// up to the first blocker above it; doing so on the mirrored board finds the first one below.
inline Bitboard slide(Square from, Bitboard line, Bitboard occupied) {
  const Bitboard blockers = occupied & line;
  const Bitboard up = blockers - bit(from);
  const Bitboard down = __builtin_bswap64(__builtin_bswap64(blockers) - bit(from ^ 56));
  return (up ^ down) & line;
}

inline Bitboard bishop_attacks(Square from, Bitboard occupied) {
  return slide(from, along_diagonal[from], occupied) |
         slide(from, along_antidiagonal[from], occupied);
}

inline Bitboard rook_attacks(Square from, Bitboard occupied) {
  const int shift = 8 * rank_of(from);
  const Bitboard in_rank = attacks_in_rank[(occupied >> (shift + 1)) & 63][file_of(from)];
  return slide(from, along_file[from], occupied) | (in_rank << shift);
}

inline Bitboard pawn_attacks(Color color, Square from) {
  return color == Color::white ? white_pawn_attacks[from] : black_pawn_attacks[from];
}

/// The rank, file or diagonal through two squares, without the first; empty if they share none.
inline Bitboard line_through(Square a, Square b) {
  const Bitboard along_rank = rank_mask(rank_of(a)) ^ bit(a);
  for (const Bitboard line :
       {along_rank, along_file[a], along_diagonal[a], along_antidiagonal[a]}) {
    if (line & bit(b)) return line;
  }
  return 0;
}

/// The squares strictly between two on a line; empty if they share none.
inline Bitboard squares_between(Square a, Square b) {
  const Bitboard numbered_between = (all_squares << a) ^ (all_squares << b);
  return line_through(a, b) & numbered_between & ~bit(b);
}

inline Bitboard diagonal_sliders(const Position& position) {
  return position.pieces(Piece::bishop) | position.pieces(Piece::queen);
}
inline Bitboard straight_sliders(const Position& position) {
  return position.pieces(Piece::rook) | position.pieces(Piece::queen);
}
inline Square king_square(const Position& position, Color color) {
  return first_square(position.pieces(color, Piece::king));
}

/// The pieces of `side` that would attack `target` if just the squares in `occupied` were taken.
inline Bitboard attackers(const Position& position, Color side, Square target, Bitboard occupied) {
  const Bitboard of_either_side =
      (pawn_attacks(opponent(side), target) & position.pieces(Piece::pawn)) |
      (knight_attacks[target] & position.pieces(Piece::knight)) |
      (king_attacks[target] & position.pieces(Piece::king)) |
      (bishop_attacks(target, occupied) & diagonal_sliders(position)) |
      (rook_attacks(target, occupied) & straight_sliders(position));
  return of_either_side & position.pieces(side) & occupied;
}

/// The pieces that give check to the king of `side`.
inline Bitboard checkers(const Position& position, Color side) {
  return attackers(position, opponent(side), king_square(position, side), position.occupied());
}

/// The pieces of `side` that alone stand between its king and a slider.
inline Bitboard pinned_pieces(const Position& position, Color side) {
  const Square king = king_square(position, side);
  const Bitboard aiming = (bishop_attacks(king, 0) & diagonal_sliders(position)) |
                          (rook_attacks(king, 0) & straight_sliders(position));
  Bitboard pinned = 0;
  for (const Square slider : Squares(aiming & ~position.pieces(side))) {
    const Bitboard shield = squares_between(king, slider) & position.occupied();
    if (!several(shield)) pinned |= shield & position.pieces(side);
  }
  return pinned;
}

/// The mover's pawns that can legally capture en passant on `target`. Two pawns leave their
/// squares at once, which can uncover the king where no piece is pinned, so each is tried out.
inline Bitboard en_passant_capturers(const Position& position, Square target) {
  const Color us = position.side_to_move();
  const Color them = opponent(us);
  Bitboard result = 0;
  for (const Square from : Squares(pawn_attacks(them, target) & position.pieces(us, Piece::pawn))) {
    const Bitboard occupied =
        position.occupied() ^ bit(from) ^ bit(target) ^ bit(target - forward(us));
    if (!attackers(position, them, king_square(position, us), occupied)) result |= bit(from);
  }
  return result;
}

}  // namespace reel::chess
