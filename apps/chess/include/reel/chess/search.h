// PUCT search, as in AlphaZero, with the leaves of several descents judged in one batch.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "reel/chess/game.h"
#include "reel/chess/policy.h"

namespace reel::chess {

/// The first limit that is met ends a search. So does a proven result, or a tree of 250 MB.
struct SearchLimits {
  /// Descents from the root. With this limit alone, a search is deterministic.
  std::optional<std::int64_t> nodes = {};
  std::optional<double> seconds = {};
};

/// Where a search stands.
struct SearchResult {
  /// The best move, and what is expected to follow.
  std::vector<Move> line;
  /// For the side to move.
  int centipawns = 0;
  /// In moves, if it is proven; negative if the side to move is mated.
  std::optional<int> mate;
  std::int64_t nodes = 0;
  double seconds = 0;
};

/// How a search goes, beside its limits.
struct SearchOptions {
  /// If not empty, the best of these legal moves is sought.
  std::vector<Move> moves = {};
  /// Called after each batch; true ends the search.
  std::function<bool(const SearchResult&)> should_stop = {};
};

/// The game's last position must have a legal move. A position that repeats one of the game or of
/// its own line is a draw. Hold an nn::Inference on the network's model for speed.
SearchResult search(const Network& network, const Game& game, const SearchLimits& limits,
                    const SearchOptions& options = {});

}  // namespace reel::chess
