#include "reel/chess/game.h"

#include "reel/core/fail.h"

namespace reel::chess {

std::string_view to_string(Ending ending) {
  switch (ending) {
    case Ending::checkmate: return "checkmate";
    case Ending::stalemate: return "stalemate";
    case Ending::insufficient_material: return "insufficient material";
    case Ending::seventy_five_moves: return "75 moves without progress";
    case Ending::fivefold_repetition: return "fivefold repetition";
    case Ending::none: break;
  }
  return "unfinished";
}

Game::Game(const Position& start) : positions_{start}, legal_moves_(start.legal_moves()) {}

void Game::play(Move move) {
  if (!legal_moves_.contains(move)) fail("illegal move '{}' in {}", move.uci(), position().fen());
  positions_.push_back(position().after(move));
  moves_.push_back(move);
  legal_moves_ = position().legal_moves();
}

Ending Game::ending() const {
  if (legal_moves_.empty()) return position().in_check() ? Ending::checkmate : Ending::stalemate;
  if (position().insufficient_material()) return Ending::insufficient_material;
  if (position().halfmove_clock() >= 2 * 75) return Ending::seventy_five_moves;
  if (occurrences() >= 5) return Ending::fivefold_repetition;
  return Ending::none;
}

std::optional<std::string_view> Game::claimable_draw() const {
  if (over()) return std::nullopt;
  if (position().halfmove_clock() >= 2 * 50) return "50 moves without progress";
  if (occurrences() >= 3) return "threefold repetition";
  return std::nullopt;
}

int Game::occurrences() const {
  // Nothing from before the last capture or pawn move can come back.
  const std::int64_t oldest = std::max<std::int64_t>(0, plies() - position().halfmove_clock());
  int count = 1;
  for (std::int64_t ply = plies() - 2; ply >= oldest; ply -= 2) {
    if (positions_[ply].repeats(position())) ++count;
  }
  return count;
}

}  // namespace reel::chess
