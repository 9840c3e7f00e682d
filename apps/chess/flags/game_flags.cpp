#include "chess/flags/game_flags.h"

#include <algorithm>

#include "reel/core/fail.h"
#include "reel/train/model_file.h"
#include "reel/train/result_folder.h"

namespace reel::apps {
namespace {

constexpr std::int64_t default_positions = 500'000;
constexpr std::int64_t default_rare_positions = 160'000;

// Empty for a new network.
std::string earlier_description(const Run& run, TrainingFlags& training) {
  const std::filesystem::path place =
      run.is_first() && training.resume ? run.place_to_resume(checkpoint_name) : "";
  std::string resumed =
      run.ranks().broadcast(place.empty() ? "" : stored_setting(place / checkpoint_name, "model"));
  if (!resumed.empty()) return resumed;
  return training.read_init(run).value_or(ModelInfo()).description.text;
}

}  // namespace

std::vector<Flag> ChessFlags::declare() {
  const auto encoding = formats::choice<chess::Planes>(
      {{"7", chess::Planes::classic}, {"full", chess::Planes::full}});
  return {
      flag("positions", positions, formats::integer(1, chess::Games::max_positions),
           fmt::format("Positions to use, test ones included [default: {} rare ones, or {}, or all "
                       "of a file]",
                       default_rare_positions, default_positions)),
      flag("pick", picks_rare, formats::choice<bool>({{"all", false}, {"rare", true}}),
           "Of new random games, train on all positions, or mostly on those with a check, a pin, "
           "castling or en passant [default: rare for chess-small]"),
      flag("planes", planes, encoding,
           "How the network sees the board [default: the model's, or full]"),
      flag("games", games, formats::integer(0, most_games_played),
           "Games against a random mover afterwards [default: 100]"),
  };
}

Recipe ChessFlags::recipe(const Run& run, std::optional<std::string>& model,
                          TrainingFlags& training) {
  if (plays == true && planes) fail("--planes is for --task legal");
  if (!model) {
    const std::vector<Recipe> named = chess::named_models();
    const auto earlier =
        std::ranges::find(named, earlier_description(run, training), &Recipe::description);
    // A stored sweep's later trials must train what its earlier ones did.
    model = training.split.asked_version(run) == 1 ? "chess-net" : named.front().name;
    if (plays == true) model = "chess-player";
    if (earlier != named.end()) model = earlier->name;
  }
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

chess::Games ChessFlags::play_games(const Run& run) {
  if (plays == true) fail("--task play learns from --data; `reel-chess generate` makes that");
  positions = positions.value_or(picks_rare == true ? default_rare_positions : default_positions);
  return chess::random_positions(*positions, run.common().seed);
}

chess::Games ChessFlags::load_games(const Run& run, const std::filesystem::path& file) const {
  if (picks_rare == true) fail("--pick rare is for new random games, not for --data");
  chess::Games all = chess::Games::load(file);
  if (positions && *positions > all.position_count()) {
    run.warn(fmt::format("{} holds only {} positions", file.string(), all.position_count()));
  }
  if (positions && *positions < all.position_count()) all = all.first_positions(*positions);
  if (all.position_count() == 0) fail("{} holds no positions", file.string());
  if (plays == true) chess::expect_moves(all);
  return all;
}

ChessData ChessFlags::read(const Run& run, const std::filesystem::path& file, const Recipe& recipe,
                           TrainingFlags& training) {
  ChessData data;
  SplitFlags& flags = training.split;
  const SplitNeeds needs = training.split_needs();
  flags.settle(run, needs, chess::default_held_out_ratio);
  DataSchema earlier = schema_of(training.read_init(run));
  flags.recall_split(run, training.init, file, earlier);  // for the seed
  if (flags.version > 1) data.seen = earlier.preprocessing["seen"];

  if (file.empty() && !picks_rare) picks_rare = recipe.name == chess::named_models().front().name;
  const chess::Games all = file.empty() ? play_games(run) : load_games(run, file);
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
  // The games that score the network stay whole.
  if (picks_rare == true) train = chess::rare_positions(train.position_count(), run.common().seed);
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
