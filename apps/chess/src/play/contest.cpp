#include "reel/chess/contest.h"

#include <algorithm>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/io/progress.h"
#include "reel/nn/inference.h"

#include "play/workers.h"

namespace reel::chess {
namespace {

Move draw_from_policy(const Network& network, const Game& game, double uniform) {
  Situation now{game.position()};
  if (game.plies() > 0) now.last_move = game.moves().back();
  const Judgement judged = judge(network, {&now, 1})[0];
  int choice = 0;
  while (choice + 1 < judged.moves.size() && (uniform -= judged.probabilities[choice]) >= 0)
    ++choice;
  return judged.moves[choice];
}

PlayedGame play_game(const Network& network, Opponent& opponent, const ContestOptions& options,
                     std::int64_t number) {
  const RandomStream stream = RandomStream(options.seed) / "contest";
  RandomSequence opening(stream / "opening" / (number / 2));
  PlayedGame played{.game = Game(),
                    .color = (number % 2 == 0) == options.starts ? Color::white : Color::black};
  Game& game = played.game;
  opponent.begin(stream / number);
  while (!game.over() && !game.claimable_draw() && !played.resigned) {
    if (game.plies() < options.opening_plies) {
      game.play(draw_from_policy(network, game, opening.uniform()));
    } else if (game.position().side_to_move() == played.color) {
      game.play(search(network, game, options.limits).line[0]);
    } else if (const std::optional<Move> move = opponent.move(game)) {
      game.play(*move);
    } else {
      played.resigned = true;
    }
  }
  opponent.end(played);
  return played;
}

}  // namespace

void contest(const Network& network, const ContestOptions& options, Match& match) {
  if (options.games < 1) fail("contest: games must be 1 or more, got {}", options.games);
  if (!options.limits.nodes && !options.limits.seconds) fail("contest: the search needs a limit");
  ContextOptions each = Context::current().options();
  const int threads = Context::current().threads();
  const int at_once =
      int(std::min<std::int64_t>(options.at_once > 0 ? options.at_once : threads, options.games));
  each.threads = std::max(threads / at_once, 1);
  auto weights = network.model.state_dict();
  for (auto& [name, tensor] : weights) tensor = tensor.to(Device::cpu());

  Progress progress({"play", options.games, "games", options.show_progress});
  std::once_flag is_named;
  play_in_parallel<PlayedGame>(
      at_once, options.games,
      [&](const auto& play_all) {
        const Context context(each);
        Network own =
            make_network(network.description, network.planes,
                         {.dtype = network.model.dtype(), .device = network.model.device()});
        own.model.load_state_dict(weights);
        const nn::Inference inference(own.model);
        search(own, Game(), {.nodes = 1});  // refuses a network that does not play, and warms up
        const std::unique_ptr<Opponent> opponent = options.opponent();
        std::call_once(is_named, [&] { match.opponent = opponent->name(); });
        play_all([&](std::int64_t number) { return play_game(own, *opponent, options, number); });
      },
      [&](PlayedGame played) {
        match.games.push_back(std::move(played));
        progress.set_detail(fmt::format("score {:.2f}", match.score()));
        progress.update(std::ssize(match.games));
      });
}

}  // namespace reel::chess
