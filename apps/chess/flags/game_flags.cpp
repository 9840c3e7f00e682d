#include "chess/flags/game_flags.h"

#include <algorithm>

#include "reel/core/fail.h"

namespace reel::apps {
namespace {

constexpr std::int64_t default_positions = 500'000;

}  // namespace

std::vector<Flag> ChessFlags::declare() {
  const auto encoding = formats::choice<chess::Planes>(
      {{"7", chess::Planes::classic}, {"full", chess::Planes::full}});
  return {
      flag("positions", positions, formats::integer(1, chess::Games::max_positions),
           fmt::format("Positions to use, test ones included [default: {}, or all of a file]",
                       default_positions)),
      flag("planes", planes, encoding,
           "How the network sees the board [default: the model's, or full]"),
      flag("games", games, formats::integer(0, most_games_played),
           "Games against a random mover afterwards [default: 100]"),
  };
}

Recipe ChessFlags::recipe(std::optional<std::string>& model) {
  if (plays == true && planes) fail("--planes is for --task legal");
  if (!model) model = plays == true ? "chess-player" : chess::named_models().front().name;
  const Recipe recipe = chess::recipe_for(*model, plays == true ? chess::Planes::mover : planes);
  const chess::Planes used = chess::planes_of(recipe.input);
  if (plays == false && used == chess::Planes::mover) fail("{} is a model for --task play", *model);
  plays = used == chess::Planes::mover;
  if (used != chess::Planes::mover) planes = used;
  games = games.value_or(100);
  return recipe;
}

chess::Workload ChessData::workload(std::int64_t games_played) const {
  return {split.train.position_count(),
          std::max(split.test.position_count(), validation.position_count()), games_played};
}

ChessData ChessFlags::read(const Run& run, const std::filesystem::path& file,
                           TrainingFlags& training) {
  ChessData data;
  SplitFlags& flags = training.split;
  const SplitNeeds needs = training.split_needs();
  flags.settle(run, needs, chess::default_held_out_ratio);
  DataSchema earlier = schema_of(training.read_init(run));
  flags.recall_split(run, training.init, file, earlier);  // for the seed
  if (flags.version > 1) data.seen = earlier.preprocessing["seen"];

  chess::Games all;
  if (plays == true && file.empty())
    fail("--task play learns from --data; `reel-chess generate` makes that");
  if (file.empty()) {
    positions = positions.value_or(default_positions);
    all = chess::random_positions(*positions, run.common().seed);
  } else {
    all = chess::Games::load(file);
    if (positions && *positions > all.position_count()) {
      run.warn(fmt::format("{} holds only {} positions", file.string(), all.position_count()));
    }
    if (positions && *positions < all.position_count()) all = all.first_positions(*positions);
    if (all.position_count() == 0) fail("{} holds no positions", file.string());
    if (plays == true) chess::expect_moves(all);
  }
  if (!flags.test_ratio && all.game_count() == 1) {
    run.warn("there is only one game, so none is held out for testing");
    flags.test_ratio = 0;
  }
  const double test_ratio = flags.test_ratio.value_or(chess::default_held_out_ratio);
  flags.test_ratio = test_ratio;
  auto& [train, test] = data.split;
  data.split = chess::split_by_game(all, test_ratio, flags.seed, data.seen, flags.version);
  if (const double ratio = flags.validation_ratio.value_or(0);
      ratio > 0 && train.game_count() > 1) {
    const auto hold_out = [&](chess::Games& from, double share, std::string_view seen) {
      chess::GameSplit parts = chess::split_by_game(from, share, flags.seed + 1, seen);
      from = std::move(parts.train);
      data.validation = std::move(parts.test);
      return data.validation.game_count() > 0;
    };
    // Where the network has seen all training games, the test games are shared.
    const double share = ratio / (1 - test_ratio);
    if (!hold_out(train, share, data.seen) && (test.game_count() < 2 || !hold_out(test, 0.5, {}))) {
      run.warn("the network has seen the validation games, as no others are left");
      hold_out(train, share, {});
    }
  }
  if (plays == true && !training.epochs && !training.steps)
    training.epochs = chess::epochs_to_play(train.position_count());
  const chess::Games& validation = data.validation;
  run.say(fmt::format("data: {} positions of {} games to train on, {}{} of {} to test on",
                      train.position_count(), train.game_count(),
                      validation.game_count() == 0
                          ? ""
                          : fmt::format("{} of {} to validate on, ", validation.position_count(),
                                        validation.game_count()),
                      test.position_count(), test.game_count()));
  if (test_ratio > 0 && test.game_count() == 0) {
    run.warn("nothing is held out, since no game is new to the network and unlike the others");
  }
  if (needs.chooses && flags.version > 1 && validation.game_count() == 0) {
    training.watch_training_loss(run);
  }
  return data;
}

}  // namespace reel::apps
