#pragma once

#include "reel/chess/game.h"
#include "reel/chess/games.h"

namespace reel::chess {

/// With the result if the game is over, or a draw can be claimed.
inline GameRecord record_of(const Game& game) {
  using enum Ply::Result;
  Ply::Result result = game.over() || game.claimable_draw() ? draw : unknown;
  if (game.ending() == Ending::checkmate) {
    result = game.position().side_to_move() == Color::white ? black_wins : white_wins;
  }
  GameRecord record;
  for (std::int64_t ply = 0; ply < game.plies(); ++ply) {
    record.positions.push_back(game.positions()[ply].pack());
    record.plies.push_back({.move = game.moves()[ply], .result = result});
  }
  return record;
}

}  // namespace reel::chess
