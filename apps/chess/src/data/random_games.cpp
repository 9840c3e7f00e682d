#include <algorithm>
#include <exception>
#include <mutex>

#include "reel/chess/game.h"
#include "reel/chess/games.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/io/memory_budget.h"
#include "reel/kernels/cpu.h"

#include "data/rarity.h"
#include "data/record.h"

namespace reel::chess {
namespace {

constexpr std::int64_t typical_plies = 360;     // a little above the mean
constexpr std::int64_t games_per_round = 1024;  // bounds what is held twice

GameRecord play_one(RandomStream stream) {
  RandomSequence random(stream);
  Game game;
  while (!game.over()) {
    const MoveList& moves = game.legal_moves();
    game.play(moves[static_cast<int>(random.below(moves.size()))]);
  }
  return record_of(game);
}

// Only what it keeps.
GameRecord sift_one(RandomStream stream) {
  RandomSequence random(stream / "sieve");
  GameRecord kept;
  for (const PackedPosition& packed : play_one(stream).positions) {
    if (random.uniform() < chance_to_keep(Position::unpack(packed)))
      kept.positions.push_back(packed);
  }
  return kept;
}

struct Source {
  GameRecord (*play)(RandomStream);
  RandomStream streams;
  std::int64_t typical_positions;
};
Source whole_games(std::uint64_t seed) {
  return {play_one, RandomStream(seed) / "random game", typical_plies};
}

// The games from number `first` on: `wanted` of them, or a round's worth if that is less.
std::vector<GameRecord> play_round(const Source& source, std::int64_t first, std::int64_t wanted) {
  const std::int64_t count = std::min(wanted, games_per_round);
  std::vector<GameRecord> games(count);
  std::mutex mutex;
  std::exception_ptr failure;  // a task must not throw
  kernels::cpu::parallel_for(Context::current().threads(), count, [&](std::int64_t i, int) {
    try {
      games[i] = source.play(source.streams / (first + i));
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return games;
}

Games first_positions_of(const Source& source, std::int64_t count) {
  if (count < 0 || count > Games::max_positions) {
    fail("games: a collection holds from 0 to {} positions, not {}", Games::max_positions, count);
  }
  expect_host_room(count * (sizeof(PackedPosition) + sizeof(Ply)), "the random games",
                   "generate them into a file");
  Games games;
  const auto missing = [&] { return count - games.position_count(); };
  while (missing() > 0) {
    for (GameRecord& game :
         play_round(source, games.game_count(), 1 + missing() / source.typical_positions)) {
      if (missing() == 0) break;
      game.positions.resize(std::min(std::ssize(game.positions), missing()));
      game.plies.resize(std::min(game.plies.size(), game.positions.size()));
      games.add(std::move(game));
    }
  }
  return games;
}

}  // namespace

void random_games(std::int64_t count, std::uint64_t seed, const GameSink& sink) {
  constexpr std::int64_t max_games = 2'500'000;
  static_assert(max_games * typical_plies <= Games::max_positions);
  if (count < 0 || count > max_games) {
    fail("random_games: the number of games must be from 0 to {}, got {}", max_games, count);
  }
  for (std::int64_t done = 0; done < count; done += games_per_round) {
    for (GameRecord& game : play_round(whole_games(seed), done, count - done))
      sink(std::move(game));
  }
}

Games random_games(std::int64_t count, std::uint64_t seed) {
  Games games;
  random_games(count, seed, [&](GameRecord game) { games.add(std::move(game)); });
  return games;
}

Games random_positions(std::int64_t count, std::uint64_t seed) {
  return first_positions_of(whole_games(seed), count);
}

Games rare_positions(std::int64_t count, std::uint64_t seed) {
  return first_positions_of({sift_one, RandomStream(seed) / "sifted game", typical_plies / 20},
                            count);
}

}  // namespace reel::chess
