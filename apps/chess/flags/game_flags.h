// The games of the commands that train a chess network.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "reel/chess/training.h"

#include "common/flag.h"
#include "common/run.h"
#include "common/training_flags.h"

namespace reel::apps {

/// A match keeps every position of every game in memory.
inline constexpr std::int64_t most_games_played = 20'000;

struct ChessData {
  chess::GameSplit split;
  chess::Games validation;
  /// By the network of --init.
  std::string seen;

  chess::Workload workload(std::int64_t games_played) const;
};

struct ChessFlags {
  std::optional<std::int64_t> positions;
  std::optional<chess::Planes> planes;
  std::optional<std::int64_t> games;
  std::optional<bool> plays, picks_rare;

  std::vector<Flag> declare();

  /// The recipe of `model`; else of the named model that --resume or --init has, or of the task's
  /// default. It settles the planes, the task and the games.
  Recipe recipe(const Run& run, std::optional<std::string>& model, TrainingFlags& training);

  /// The games in `file`, or without one, new random games. It settles the flags of the split.
  ChessData read(const Run& run, const std::filesystem::path& file, const Recipe& recipe,
                 TrainingFlags& training);

 private:
  chess::Games play_games(const Run& run);
  chess::Games load_games(const Run& run, const std::filesystem::path& file) const;
};

}  // namespace reel::apps
