#include "reel/chess/engine.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/io/progress.h"

#include "data/record.h"
#include "play/workers.h"

namespace reel::chess {
namespace {

constexpr std::int64_t most_opening_plies = 8;
// A search meets mostly bad moves, so the value must be learnt on what follows them too.
constexpr double share_of_random_moves = 0.1;
constexpr std::int64_t most_plies = 300;

GameRecord play_itself(Engine& engine, std::int64_t nodes, RandomStream stream) {
  RandomSequence random(stream);
  const std::int64_t opening = 1 + random.below(most_opening_plies);
  engine.new_game();
  Game game;
  std::vector<Ply> notes;
  while (!game.over() && !game.claimable_draw() && game.plies() < most_plies) {
    const auto [best, score] = engine.think(game, {.nodes = nodes});
    const bool is_random =
        random.uniform() < (game.plies() < opening ? 0.5 : share_of_random_moves);
    notes.push_back({.score = score, .is_random = is_random});
    game.play(is_random ? game.legal_moves()[int(random.below(game.legal_moves().size()))] : best);
  }
  GameRecord record = record_of(game);
  for (std::size_t ply = 0; ply < notes.size(); ++ply) {
    record.plies[ply].score = notes[ply].score;
    record.plies[ply].is_random = notes[ply].is_random;
  }
  return record;
}

}  // namespace

void engine_games(const EngineGames& options, const GameSink& sink) {
  if (options.games < 1 || options.nodes < 1)
    fail("engine_games: games and nodes must be 1 or more");
  const RandomStream streams = RandomStream(options.seed) / "engine game";
  Progress progress({"generate", options.games, "games", options.show_progress});
  std::int64_t done = 0;
  play_in_parallel<GameRecord>(
      Context::current().threads(), options.games,
      [&](const auto& play_all) {
        Engine engine(options.engine);
        play_all([&](std::int64_t number) {
          return play_itself(engine, options.nodes, streams / number);
        });
      },
      [&](GameRecord game) {
        sink(std::move(game));
        progress.update(++done);
      });
}

}  // namespace reel::chess
