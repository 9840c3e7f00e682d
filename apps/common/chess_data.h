// The games of the commands that train a chess network.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "reel/data/chess/encoding.h"

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

inline constexpr double default_chess_test_ratio = 0.02;
/// A match keeps every position of every game in memory.
inline constexpr std::int64_t most_games_played = 20'000;

struct ChessFlags {
  std::optional<std::int64_t> positions;
  std::optional<chess::Planes> planes;
  std::int64_t games = 100;

  std::vector<Flag> declare();

  /// The games in `file`, or without one, new random games. It settles `test_ratio`.
  chess::GameSplit read(const Run& run, const std::filesystem::path& file,
                        std::optional<double>& test_ratio);
};

}  // namespace reel::apps
