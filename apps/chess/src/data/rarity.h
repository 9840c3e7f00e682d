#pragma once

#include <bit>

#include "rules/attacks.h"

namespace reel::chess {

/// The chance that rare_positions keeps this one; from 1 up it is certain. Nine positions in ten
/// show only how pieces move, which a network soon knows, and a sparse board shows little of that.
inline double chance_to_keep(const Position& position) {
  const Color mover = position.side_to_move();
  const Square king = king_square(position, mover);
  const Bitboard checking = checkers(position, mover);
  const bool has_pin = pinned_pieces(position, mover) != 0;
  double chance = checking || has_pin ? 0.2 : 0.02;
  if (checking & ~(diagonal_sliders(position) | straight_sliders(position))) chance = 0.4;
  if (several(checking) || (checking && has_pin) || position.en_passant()) chance = 2;
  for (const Square rook : Squares(position.castling_rooks() & position.pieces(mover))) {
    const Square target = rook > king ? king + 2 : king - 2;
    if (squares_between(king, rook) & position.occupied()) continue;
    chance =
        std::max(chance, position.legal_moves().contains(Move::between(king, target)) ? 0.5 : 1);
  }
  return chance * std::popcount(position.occupied()) / 16;
}

}  // namespace reel::chess
