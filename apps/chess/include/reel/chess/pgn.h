#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reel/chess/game.h"
#include "reel/chess/games.h"

namespace reel::chess {

/// Why read_pgn left a game out.
struct SkippedGame {
  std::int64_t line;   ///< of the fault, from 1
  std::string reason;  ///< "illegal move 'Ke3' in <FEN>"
};

/// What read_pgn took from a file.
struct PgnContents {
  Games games;
  std::int64_t skipped_games = 0;
  /// Left out for their ratings.
  std::int64_t filtered_games = 0;
};

/// Both players must be rated within these. A game without ratings passes only if neither is set.
struct RatingFilter {
  std::optional<std::int64_t> least, most;
};

/// Streams the main lines out of a PGN file or pipe: plain, gzip or zstd. A game with an illegal
/// move, a bad FEN or another variant is skipped and reported. A file that is no PGN, a damaged
/// archive and input past the limits of docs/reference/limits.md are errors. With a sink, the games
/// go there.
PgnContents read_pgn(const std::filesystem::path& path,
                     const std::function<void(const SkippedGame&)>& on_skip = {},
                     RatingFilter ratings = {}, const GameSink& sink = {});

/// What to_pgn writes beside the moves.
struct PgnOptions {
  /// Names and values. Those of the seven standard tags that are missing are filled in. "Result"
  /// follows from the game's ending unless it is given here, as for a forfeit.
  std::vector<std::pair<std::string, std::string>> tags;
  /// Stands after the last move.
  std::string comment;
};

/// One game in export format. It ends in an empty line, so games can be joined.
std::string to_pgn(const Game& game, const PgnOptions& options = {});

}  // namespace reel::chess
