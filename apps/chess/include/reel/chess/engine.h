// Other chess programs, spoken to by UCI.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reel/chess/games.h"
#include "reel/chess/search.h"

namespace reel::chess {

/// How to start an engine.
struct EngineOptions {
  /// As a shell takes it.
  std::string command;
  /// UCI options by name. One that the engine lacks, or a number outside its range, is an error.
  std::vector<std::pair<std::string, std::string>> settings = {};
  /// How long an answer may take, beyond a move's own time.
  double patience_seconds = 10;
};

/// A running engine. If it hangs, dies or plays an illegal move, that is an Error which names it.
class Engine {
 public:
  explicit Engine(EngineOptions options);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// As it calls itself.
  const std::string& name() const { return name_; }
  void new_game();

  /// A legal move.
  struct Answer {
    Move move;
    /// As in Ply.
    std::int16_t score;
  };
  /// Of the game's last position, which has a legal move.
  Answer think(const Game& game, const SearchLimits& limits);

 private:
  class Process;

  void wait_until_ready();

  EngineOptions options_;
  std::unique_ptr<Process> process_;
  std::string name_;
};

/// What engine_games plays.
struct EngineGames {
  EngineOptions engine;
  std::int64_t games = 0;
  /// For each move.
  std::int64_t nodes = 1000;
  std::uint64_t seed = 0;
  /// On standard error.
  bool show_progress = false;
};

/// Games of an engine against itself with its scores, one on each of the context's threads at a
/// time. Random moves vary them: a few to open with, and one in ten after that. They reach the
/// sink in order, and with a deterministic engine, game n depends on the seed and on n alone. If an
/// engine fails, the games that were finished reach the sink before the Error is thrown.
void engine_games(const EngineGames& options, const GameSink& sink);

}  // namespace reel::chess
