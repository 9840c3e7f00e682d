#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "reel/chess/play.h"
#include "reel/core/fail.h"
#include "reel/core/random.h"
#include "reel/io/progress.h"
#include "reel/nn/mode_guard.h"

#include "network/predict.h"

namespace reel::chess {
namespace {

// An index drawn in proportion to `weights`, given a uniform number in [0, 1). The heaviest is the
// limit of that rule when all weights have underflowed to zero.
int choose(std::span<const float> weights, bool greedy, double uniform) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (std::isnan(total)) fail("play: the network's outputs hold NaN");
  double passed = 0;
  for (int index = 0; !greedy && index < std::ssize(weights); ++index) {
    passed += weights[index];
    if (uniform * total < passed) return index;
  }
  return static_cast<int>(std::ranges::max_element(weights) - weights.begin());
}

// A game in progress, with the random numbers of both its players.
struct Table {
  PlayedGame* played;
  RandomSequence random;

  bool over() const { return played->illegal_move || played->game.over(); }

  void let_opponent_move() {
    Game& game = played->game;
    if (over() || game.position().side_to_move() == played->color) return;
    const MoveList& moves = game.legal_moves();
    game.play(moves[static_cast<int>(random.below(moves.size()))]);
  }

  void let_network_move(std::span<const float> outputs, bool greedy) {
    const int index = choose(outputs, greedy, random.uniform());
    if (const std::optional<Move> move = played->game.legal_moves().find(index)) {
      played->game.play(*move);
    } else {
      played->illegal_move = Move::between(index / 64, index % 64);
    }
  }
};

// One move of the network at every table, and the replies.
void play_round(const Network& network, std::span<Table> tables, bool greedy) {
  std::vector<Position> positions;
  for (const Table& table : tables) positions.push_back(table.played->game.position());
  const Tensor outputs = probabilities(network.model, encode(positions, network.planes));
  const float* row = outputs.data<float>();
  for (Table& table : tables) {
    table.let_network_move({row, move_indices}, greedy);
    table.let_opponent_move();
    row += move_indices;
  }
}

}  // namespace

Match play(Network& network, const PlayOptions& options) {
  if (options.games < 1) fail("play: games must be 1 or more, got {}", options.games);
  const ModeGuard evaluation(network.model, false);
  const RandomStream stream = RandomStream(options.seed) / "play";
  Progress progress({"play", options.games, "games", options.show_progress});
  Match match{std::vector<PlayedGame>(options.games)};

  for (std::int64_t first = 0; first < options.games; first += most_games_at_once) {
    const std::int64_t stop = std::min(first + most_games_at_once, options.games);
    std::vector<Table> tables;
    for (std::int64_t number = first; number < stop; ++number) {
      match.games[number].color = number % 2 == 0 ? Color::white : Color::black;
      tables.push_back({&match.games[number], RandomSequence(stream / number)});
      tables.back().let_opponent_move();
    }
    while (!tables.empty()) {
      play_round(network, tables, options.greedy);
      std::erase_if(tables, [](const Table& table) { return table.over(); });
      progress.update(stop - std::ssize(tables));
    }
  }
  return match;
}

}  // namespace reel::chess
