#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reel/chess/game.h"
#include "reel/chess/network.h"

namespace reel::chess {

/// So many games share one forward pass a ply; further ones follow when those are over.
inline constexpr std::int64_t most_games_at_once = 1024;

/// How many games are played, and how the network chooses.
struct PlayOptions {
  std::int64_t games = 100;
  /// Takes the most probable move, where the default samples in proportion to the probabilities.
  bool greedy = false;
  std::uint64_t seed = 0;
  /// On standard error.
  bool show_progress = false;
};

/// For the network.
enum class Outcome : std::uint8_t { win, draw, loss, forfeit };

/// One game of a network against its opponent.
struct PlayedGame {
  Game game;
  /// The network's.
  Color color;
  /// The move with which the network forfeited. It is not among the game's.
  std::optional<Move> illegal_move;

  /// Whether the opponent gave up. A game that is not over in any other way was drawn by a claim.
  bool resigned = false;

  Outcome outcome() const;
};

/// The network's rating less its opponent's, with Wilson's 95% interval, which draws make cautious.
/// A score of 0 or 1 leaves the difference and one end infinite.
struct EloEstimate {
  double difference, low, high;
};

/// The games of a network against one opponent.
struct Match {
  std::vector<PlayedGame> games;
  std::string opponent = "Random mover";

  /// The games that ended so.
  std::int64_t count(Outcome outcome) const;
  /// Both sides' plies, up to the forfeit or the game's end.
  double mean_plies() const;
  /// The share of games without a forfeit.
  double finished_share() const;
  /// The network's share of the points.
  double score() const;
  EloEstimate elo() const;
  /// All games, with a comment on how each ended.
  std::string pgn() const;
};

/// Plays a random mover, as White in games 0, 2, 4... The network chooses among all 4096 moves
/// with no help from the rules, and an illegal one forfeits. Each game has its own random stream.
Match play(Network& network, const PlayOptions& options = {});

}  // namespace reel::chess
