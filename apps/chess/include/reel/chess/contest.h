// Matches of a network that searches.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include "reel/chess/engine.h"
#include "reel/chess/play.h"
#include "reel/core/random.h"

namespace reel::chess {

/// The network's opponent, for one game after another.
class Opponent {
 public:
  virtual ~Opponent() = default;

  virtual std::string name() const = 0;
  /// All that is random in the game comes from the stream.
  virtual void begin(RandomStream /*stream*/) {}
  /// A legal move, or none to resign.
  virtual std::optional<Move> move(const Game& game) = 0;
  virtual void end(const PlayedGame& /*played*/) {}
};

/// Plays each legal move with the same probability.
std::unique_ptr<Opponent> random_opponent();
/// A UCI engine, which searches each move within `limits`.
std::unique_ptr<Opponent> engine_opponent(const EngineOptions& options, const SearchLimits& limits);
/// Shows the board, and reads moves in any notation of Position::parse_san, or "resign". The end
/// of the input resigns too.
std::unique_ptr<Opponent> human_opponent(std::istream& input, std::ostream& output);

/// How contest() goes.
struct ContestOptions {
  std::int64_t games = 100;
  /// For each of the network's moves.
  SearchLimits limits = {.seconds = 0.1};
  /// Called on each thread that plays.
  std::function<std::unique_ptr<Opponent>()> opponent = random_opponent;
  /// Each pair of games starts with so many plies that are drawn from the network's policy.
  int opening_plies = 4;
  /// Games at a time; 0 means one on each of the context's threads.
  int at_once = 0;
  /// Whether the network has White in games 0, 2, 4...
  bool starts = true;
  std::uint64_t seed = 0;
  /// On standard error.
  bool show_progress = false;
};

/// Adds each game to `match` as it ends, so that they are there if an opponent fails. Draws are
/// claimed at once.
void contest(const Network& network, const ContestOptions& options, Match& match);

}  // namespace reel::chess
