// reel-chess's commands. Each struct holds its flags' variables, and must outlive its command().
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/chess/contest.h"
#include "reel/chess/pgn.h"

#include "chess/flags/game_flags.h"
#include "common/batch_size.h"
#include "common/command_line.h"
#include "common/training_flags.h"

namespace reel::apps {

/// How another engine is set up.
struct EngineFlags {
  std::vector<std::string> settings;
  double timeout = chess::EngineOptions().patience_seconds;

  std::vector<Flag> declare();
  chess::EngineOptions for_command(const std::string& command) const;
};

struct Generate {
  std::optional<std::int64_t> games;
  std::vector<std::filesystem::path> pgn;
  std::filesystem::path output;
  chess::RatingFilter ratings;
  std::optional<std::string> engine;
  std::int64_t nodes = chess::EngineGames().nodes;
  EngineFlags engine_flags;

  Command command();
  void operator()(Run& run) const;
};

struct Train {
  std::optional<std::string> model;
  std::filesystem::path data;
  ChessFlags source;
  TrainingFlags training;
  AutoBatchSize batch_size;

  Command command();
  void operator()(Run& run);
};

struct Play {
  std::filesystem::path model;
  std::optional<std::int64_t> games, nodes, elo;
  bool greedy = false;
  std::string opponent = "random";
  double move_time = 0.1;
  chess::Color color = chess::Color::white;
  EngineFlags engine_flags;

  Command command();
  void operator()(Run& run) const;
  chess::ContestOptions contest_options(const Run& run) const;
};

struct Uci {
  std::filesystem::path model;

  Command command();
  void operator()(Run& run) const;
};

struct Show {
  std::filesystem::path model;
  chess::Position position = chess::Position::start();

  Command command();
  void operator()(Run& run) const;
};

struct Perft {
  std::optional<chess::Position> position;
  std::optional<std::int64_t> depth;

  Command command();
  void operator()(Run& run) const;
};

/// A FEN, or "startpos".
Format<chess::Position> fen_format();

/// Plays, and writes games.pgn and game_lengths.png into the run's folder.
chess::Match play_match(Run& run, chess::Network& network, std::int64_t games, bool greedy = false);
/// The same for a network that plays. The games so far are written even if the opponent fails.
chess::Match play_contest(Run& run, const chess::Network& network,
                          const chess::ContestOptions& options);
/// Draws board.png there.
void draw_position(Run& run, chess::Network& network, const chess::Position& position);

}  // namespace reel::apps
