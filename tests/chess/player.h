#pragma once

#include <sstream>
#include <string>

#include "reel/chess/game.h"
#include "reel/chess/network.h"

namespace reel::chess {

/// Untrained, so whatever it finds is the search's doing.
inline Network tiny_player() {
  return make_network("conv(4, kernel=1) playhead(4)", Planes::mover);
}

inline Game game_of(const std::string& moves, const Position& start = Position::start()) {
  Game game(start);
  std::istringstream stream(moves);
  for (std::string move; stream >> move;) game.play(game.position().parse_san(move));
  return game;
}

}  // namespace reel::chess
