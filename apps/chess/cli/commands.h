// reel-chess's commands. Each struct holds its flags' variables, and must outlive its command().
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "reel/chess/play.h"

#include "chess/flags/game_flags.h"
#include "common/batch_size.h"
#include "common/command_line.h"
#include "common/training_flags.h"

namespace reel::apps {

struct Generate {
  std::optional<std::int64_t> games;
  std::vector<std::filesystem::path> pgn;
  std::filesystem::path output;

  Command command();
  void operator()(Run& run) const;
};

struct Train {
  std::string model = "chess-net";
  std::filesystem::path data;
  ChessFlags source;
  TrainingFlags training;
  AutoBatchSize batch_size;

  Command command();
  void operator()(Run& run);
};

struct Play {
  std::filesystem::path model;
  std::int64_t games = 100;
  bool greedy = false;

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

}  // namespace reel::apps
