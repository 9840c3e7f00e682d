#include <functional>

#include "reel/chess/plots.h"
#include "reel/chess/training.h"
#include "reel/core/fail.h"
#include "reel/io/digest.h"
#include "reel/train/model_file.h"

#include "chess/cli/commands.h"
#include "common/training.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;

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
  return help + "\n  [default: that of --init, the first, or chess-player for --task play]";
}

std::string digest_of(const chess::Games& games) {
  std::string digests;
  for (std::int64_t number = 0; number < games.game_count(); ++number) {
    const auto game = games.game(number);
    digests += digest_of_bytes({reinterpret_cast<const char*>(game.data()), game.size_bytes()});
  }
  return digest_of_bytes(digests);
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
  const std::vector<Flag> own{
      flag("model", model, formats::text("MODEL"), model_help()),
      flag("task", source.plays, formats::choice<bool>({{"legal", false}, {"play", true}}),
           "Learn the legal moves, or the move played and the outcome [default: the model's, or "
           "legal]"),
      flag("data", data, formats::data("FILE|fake"),
           "Games from `generate`, or random numbers for timing [default: new random games]"),
  };
  std::vector<Flag> flags =
      joined({own, source.declare(),
              training.declare(formats::registered(chess::loss_names),
                               chess::default_held_out_ratio, chess::default_held_out_ratio)});
  batch_size.extend(flags);
  return {
      .name = "train",
      .help = "Train a network, evaluate it and let it play",
      .examples = {"reel-chess train",
                   "reel-chess train --model chess-conv --data random.games --epochs 3",
                   "reel-chess train --task play --data real.games --out runs/player",
                   "reel-chess train --model '3*[conv(32, padding=1) relu] movehead' --lr 0.005"},
      .flags = flags,
      .run = std::ref(*this),
  };
}

void Train::operator()(Run& run) {
  Recipe recipe = source.recipe(run, model, training);
  run.limit_memory(training.memory_limit.value_or(0));
  const Device device = run.choose_device();

  const bool fake = data == "fake";
  ChessData games = fake ? ChessData() : source.read(run, data, recipe, training);
  chess::GameSplit& split = games.split;
  recipe = training.settle(recipe, run);
  const chess::Workload workload =
      fake ? chess::Workload() : games.workload(source.games.value_or(0));
  batch_size.settle(run, training, recipe, chess::batch_job(recipe, workload), device);

  chess::Network network = chess::make_network(recipe.description, chess::planes_of(recipe.input),
                                               {.seed = run.common().seed, .device = device});
  network.seen = games.seen;
  warn_of_other_output(run, recipe.loss, network.model.output());
  if (!training.init.empty()) load_weights(training.init, network.model);
  run.say(fmt::format("model: {}, with {} parameters", model.value_or(""),
                      network.model.parameter_count()));

  TrainingJob job{.model = network.model,
                  .results = {"games.pgn", "game_lengths.png", "board.png"}};
  const std::string counts =
      fmt::format("{} positions of {} games", split.test.position_count(), split.test.game_count());
  job.settings["test data"] = fmt::format("{} with the digest {}", counts, digest_of(split.test));
  job.former_settings["test data"] = counts;
  if (games.validation.game_count() > 0) {
    job.settings["validation data"] = digest_of(games.validation);
  }
  job.fit = [&](const Recipe& whole) {
    return fake ? chess::train_on_fake_data(network, whole)
                : chess::train(network, whole, std::move(split), std::move(games.validation),
                               training.split.version);
  };
  job.save_model = [&](const fs::path& file) { chess::save_network(file, network); };
  const FitResult result = train(run, training, recipe, job);

  std::optional<chess::Match> match;
  if (workload.games > 0) {
    const chess::ContestOptions quick{.games = workload.games,
                                      .limits = {.nodes = 32},
                                      .seed = run.common().seed,
                                      .show_progress = !run.common().quiet};
    match = network.plays() ? play_contest(run, network, quick)
                            : play_match(run, network, workload.games);
  }
  if (!fake) draw_position(run, network, chess::Position::from_fen(sample_fen));

  run.report("batch_size", recipe.fit.batch_size);
  const std::vector<std::string> of_legal{"test_loss",           "test_accuracy",
                                          "precision",           "recall",
                                          "legal_top_move",      "validation_loss",
                                          "validation_accuracy", "validation_precision",
                                          "validation_recall",   "validation_legal_top_move"};
  const std::vector<std::string> of_play{"test_loss",
                                         "move_accuracy",
                                         "value_loss",
                                         "validation_loss",
                                         "validation_move_accuracy",
                                         "validation_value_loss"};
  report_training(run, network.model, result, network.plays() ? of_play : of_legal);
  if (network.plays()) run.report("score", match ? match->score() : Run::Value());
  run.report("mean_plies", match ? match->mean_plies() : Run::Value());
  run.report("finished_games", match ? match->finished_share() : Run::Value());
}

}  // namespace reel::apps
