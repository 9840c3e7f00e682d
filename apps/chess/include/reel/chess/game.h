#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "reel/chess/position.h"

namespace reel::chess {

/// The ways in which the rules end a game without a claim by either player.
enum class Ending : std::uint8_t {
  none,
  checkmate,
  stalemate,
  insufficient_material,
  seventy_five_moves,
  fivefold_repetition,
};

/// In words: "fivefold repetition".
std::string_view to_string(Ending ending);

/// A game in progress.
class Game {
 public:
  explicit Game(const Position& start = Position::start());

  /// Of the side to move.
  const Position& position() const { return positions_.back(); }
  const MoveList& legal_moves() const { return legal_moves_; }
  /// Fails if the move is illegal.
  void play(Move move);

  /// After a checkmate, the side to move has lost. All other endings are draws.
  Ending ending() const;
  bool over() const { return ending() != Ending::none; }

  /// The words for a draw that a player may claim now, or nothing: the third repetition, or 50
  /// moves.
  std::optional<std::string_view> claimable_draw() const;

  /// Of the moves played since `start`.
  std::int64_t plies() const { return std::ssize(moves_); }
  std::span<const Move> moves() const { return moves_; }
  /// The position before each move, and then the current one.
  std::span<const Position> positions() const { return positions_; }

 private:
  int occurrences() const;

  std::vector<Position> positions_;
  std::vector<Move> moves_;
  MoveList legal_moves_;
};

}  // namespace reel::chess
