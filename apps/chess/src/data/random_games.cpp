#include <algorithm>
#include <exception>
#include <mutex>

#include "reel/chess/game.h"
#include "reel/chess/games.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/kernels/cpu.h"

namespace reel::chess {
namespace {

using PackedGame = std::vector<PackedPosition>;

constexpr std::int64_t typical_plies = 360;     // a little above the mean
constexpr std::int64_t games_per_round = 1024;  // bounds what is held twice

PackedGame play_one(RandomStream stream) {
  RandomSequence random(stream);
  Game game;
  PackedGame packed;
  while (!game.over()) {
    packed.push_back(game.position().pack());
    const MoveList& moves = game.legal_moves();
    game.play(moves[static_cast<int>(random.below(moves.size()))]);
  }
  return packed;
}

// The games from number `first` on: `wanted` of them, or a round's worth if that is less.
std::vector<PackedGame> play_round(std::uint64_t seed, std::int64_t first, std::int64_t wanted) {
  const RandomStream streams = RandomStream(seed) / "random game";
  const std::int64_t count = std::min(wanted, games_per_round);
  std::vector<PackedGame> games(count);
  std::mutex mutex;
  std::exception_ptr failure;  // a task must not throw
  kernels::cpu::parallel_for(Context::current().threads(), count, [&](std::int64_t i, int) {
    try {
      games[i] = play_one(streams / (first + i));
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return games;
}

}  // namespace

Games random_games(std::int64_t count, std::uint64_t seed) {
  constexpr std::int64_t max_games = 2'500'000;
  static_assert(max_games * typical_plies <= Games::max_positions);
  if (count < 0 || count > max_games) {
    fail("random_games: the number of games must be from 0 to {}, got {}", max_games, count);
  }
  Games games;
  games.reserve(count * typical_plies);
  while (games.game_count() < count) {
    const std::int64_t done = games.game_count();
    for (const PackedGame& game : play_round(seed, done, count - done)) games.add(game);
  }
  return games;
}

Games random_positions(std::int64_t count, std::uint64_t seed) {
  Games games;
  games.reserve(count);
  const auto missing = [&] { return count - games.position_count(); };
  while (missing() > 0) {
    const std::int64_t wanted = 1 + missing() / typical_plies;
    for (const PackedGame& game : play_round(seed, games.game_count(), wanted)) {
      if (missing() == 0) break;
      games.add(std::span(game).first(std::min<std::int64_t>(std::ssize(game), missing())));
    }
  }
  return games;
}

}  // namespace reel::chess
