#include <functional>

#include "reel/core/fail.h"
#include "reel/train/chess/pictures.h"
#include "reel/train/chess/training.h"
#include "reel/train/memory.h"
#include "reel/train/model_file.h"

#include "chess/commands.h"
#include "common/training.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t default_positions = 500'000;
constexpr double default_test_ratio = 0.02;

// White has a pinned knight, may capture en passant, and may not castle through a check.
constexpr const char* sample_fen =
    "r2qk2r/p1p2ppp/bpn2n2/3pP3/1b6/2N2NP1/PPP2PBP/R1BQK2R w KQkq d6";

// A line of help for each named model, which cannot fall behind their definitions.
std::string model_help() {
  std::string help = "A description, or one of:";
  for (const Recipe& recipe : chess::named_models()) {
    help += fmt::format("\n  {}: {} planes, {}, {}, lr {}, batch {}", recipe.name, recipe.input[0],
                        recipe.loss, recipe.optimizer.name, recipe.optimizer.lr.value_or(0),
                        recipe.fit.batch_size);
  }
  return help + "\n ";
}

void warn_of_other_output(const Run& run, std::string_view loss, nn::Output output) {
  const bool softmax = output == nn::Output::softmax;
  if (softmax ? loss.starts_with("bce")
              : output == nn::Output::sigmoid && loss == "cross-entropy") {
    run.warn(fmt::format("the model ends in {}, but the loss {} trains a {} of its logits",
                         softmax ? "softmax" : "sigmoid", loss, softmax ? "sigmoid" : "softmax"));
  }
}

}  // namespace

Command Train::command() {
  const auto encoding = formats::choice<chess::Planes>(
      {{"7", chess::Planes::classic}, {"full", chess::Planes::full}});
  std::vector<Flag> flags{
      flag("model", model, formats::text("MODEL"), model_help()),
      flag("data", data, formats::path_or_fake("FILE|fake"),
           "Games from `generate`, or random numbers for timing [default: new random games]"),
      flag("positions", positions, formats::integer(1, chess::Games::max_positions),
           fmt::format("Positions to use, test ones included [default: {}, or all of a file]",
                       default_positions)),
      flag("planes", planes, encoding,
           "How the network sees the board [default: the model's, or full]"),
      flag("games", games, formats::integer(0, most_games_played), "Games to play afterwards"),
  };
  for (Flag& shared :
       training.declare({"bce", "cross-entropy", "bce+cross-entropy", "mse"}, default_test_ratio)) {
    flags.push_back(std::move(shared));
  }
  return {
      .name = "train",
      .help = "Train a network, evaluate it and let it play",
      .examples = {"reel-chess train",
                   "reel-chess train --model chess-conv --data random.games --epochs 3",
                   "reel-chess train --model '3*[conv(32, padding=1) relu] movehead' --lr 0.005"},
      .flags = flags,
      .run = std::ref(*this),
  };
}

chess::GameSplit Train::read_games(const Run& run) {
  const std::uint64_t seed = run.common().seed;
  chess::Games all;
  if (data.empty()) {
    positions = positions.value_or(default_positions);
    all = chess::random_positions(*positions, seed);
  } else {
    all = chess::Games::load(data);
    if (positions && *positions > all.position_count()) {
      run.warn(fmt::format("{} holds only {} positions", data.string(), all.position_count()));
    }
    if (positions && *positions < all.position_count()) all = all.first_positions(*positions);
    if (all.position_count() == 0) fail("{} holds no positions", data.string());
  }
  if (!training.test_ratio && all.game_count() == 1) {
    run.warn("there is only one game, so none is held out for testing");
    training.test_ratio = 0;
  }
  training.test_ratio = training.test_ratio.value_or(default_test_ratio);
  chess::GameSplit split = chess::split_by_game(all, *training.test_ratio, seed);
  run.say(fmt::format("data: {} positions of {} games to train on, {} of {} to test on",
                      split.train.position_count(), split.train.game_count(),
                      split.test.position_count(), split.test.game_count()));
  return split;
}

void Train::operator()(Run& run) {
  const Recipe recipe = training.settle(chess::recipe_for(model, planes), run);
  planes = chess::planes_of(recipe.input);
  run.limit_memory(training.memory_limit.value_or(0));
  const Device device = run.choose_device();

  const bool fake = data == "fake";
  chess::GameSplit split = fake ? chess::GameSplit() : read_games(run);
  const chess::Workload workload =
      fake ? chess::Workload()
           : chess::Workload{split.train.position_count(), split.test.position_count(), games};
  check_memory(chess::peak_bytes(recipe, workload, device), device);

  chess::Network network = chess::make_network(recipe.description, chess::planes_of(recipe.input),
                                               {.seed = run.common().seed, .device = device});
  warn_of_other_output(run, recipe.loss, network.model.output());
  if (!training.init.empty()) load_weights(training.init, network.model);
  run.say(fmt::format("model: {}, with {} parameters", model, network.model.parameter_count()));

  TrainingJob job{.model = network.model,
                  .results = {"games.pgn", "game_lengths.png", "board.png"}};
  job.settings["test data"] =
      fmt::format("{} positions of {} games", split.test.position_count(), split.test.game_count());
  job.fit = [&](const Recipe& whole) {
    return fake ? chess::train_on_fake_data(network, whole)
                : chess::train(network, whole, std::move(split));
  };
  job.save_model = [&](const fs::path& file) { chess::save_network(file, network); };
  const FitResult result = train(run, training, recipe, job);

  std::optional<chess::Match> match;
  if (workload.games > 0) match = play_match(run, run.folder(), network, workload.games);
  if (!fake) {
    run.draw("board.png", [&](const fs::path& png) {
      const chess::Position sample = chess::Position::from_fen(sample_fen);
      chess::draw_board(png, sample, chess::move_probabilities(network, sample));
    });
  }

  report_training(run, network.model, result,
                  {"test_loss", "test_accuracy", "precision", "recall", "legal_top_move"});
  run.report("mean_plies", match ? match->mean_plies() : Run::Value());
  run.report("finished_games", match ? match->finished_share() : Run::Value());
}

}  // namespace reel::apps
