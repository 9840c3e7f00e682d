#include "reel/chess/training.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "reel/autograd/functional.h"
#include "reel/chess/play.h"
#include "reel/chess/policy.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/data/resized.h"
#include "reel/kernels/tensors.h"
#include "reel/train/replay.h"
#include "reel/train/validation.h"

#include "network/predict.h"

namespace reel::chess {
namespace {

constexpr float share_of_legal_moves = 0.0054F;

// The tiny term keeps a row without moves at zero.
Var uniform_over_legal(const Var& target) { return target / (sum(target, {1}, true) + 1e-20); }

// A game is lost by the share of all probability that falls on illegal moves. BCE alone weighs
// that little, so the second term scores the outputs as the distribution that play samples from.
// What a perfect network would score on it is taken off, so that the loss can fall to zero.
Loss bce_and_cross_entropy(double weight) {
  return replayable([weight](const Var& logits, const Var& target) {
    const Var perfect = mean(log(clamp(sum(target, {1}), 1)));
    const Var excess = cross_entropy(logsigmoid(logits), uniform_over_legal(target)) - perfect;
    return binary_cross_entropy_with_logits(logits, target) + weight * excess;
  });
}

struct Tally {
  double loss = 0;  // summed over positions
  std::int64_t positions = 0, exact_positions = 0, legal_top_moves = 0;
  std::int64_t legal_moves = 0, predicted_moves = 0, hits = 0;

  void add_position(std::span<const float> log_odds, std::span<const float> target) {
    int legal = 0;
    int predicted = 0;
    int both = 0;
    for (int move = 0; move < move_indices; ++move) {
      legal += int{target[move] > 0};
      predicted += int{log_odds[move] > 0};
      both += int{target[move] > 0} * int{log_odds[move] > 0};
    }
    ++positions;
    exact_positions += int{both == legal && both == predicted};
    legal_top_moves += int{target[std::ranges::max_element(log_odds) - log_odds.begin()] > 0};
    legal_moves += legal;
    predicted_moves += predicted;
    hits += both;
  }
};

std::span<const float> row_of(const Tensor& matrix, std::int64_t row) {
  return {matrix.data<float>() + row * move_indices, move_indices};
}

double share(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

Device host_of(Device device) {
  return device.is_dry_run() ? Device::cpu().dry_run() : Device::cpu();
}

// Laid out as a real batch is.
Batch fake_batch(Planes planes, std::int64_t rows, RandomStream stream) {
  const Tensor x = normal({rows, 8, 8, plane_count(planes)}, 0, 1, stream / "inputs");
  const Tensor y = uniform({rows, move_indices}, 0, 1, stream / "targets");
  for (float& value : std::span(y.data<float>(), y.numel())) {
    value = value < share_of_legal_moves ? 1 : 0;
  }
  return {x.permute({0, 3, 1, 2}), y};
}

std::shared_ptr<const Dataset> dataset_of(Games games, Planes planes) {
  if (planes == Planes::mover) return std::make_shared<PlayedMoveDataset>(std::move(games));
  return std::make_shared<LegalMoveDataset>(std::move(games), planes);
}

// Random numbers make no legal moves, so these are rows of random games.
Batch fake_played_batch(std::int64_t rows, std::uint64_t seed) {
  std::vector<std::int64_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  return PlayedMoveDataset(random_positions(rows, seed)).batch(all);
}

TrainingJob job_without_games(const Recipe& recipe, Planes planes) {
  const bool plays = planes == Planes::mover;
  if (plays != (recipe.loss == play_loss_name)) {
    fail("the loss {} is not for --task {}", recipe.loss, plays ? "play" : "legal");
  }
  TrainingJob job{.options = recipe.fit};
  job.make_model = [=](Device device) {
    return make_network(recipe.description, planes, {.device = device}).model;
  };
  job.make_optimizer = [=](const nn::Model& model) {
    return make_optimizer(model, recipe.optimizer);
  };
  job.make_loss = [=](const nn::Model& model) {
    return plays ? policy_value_loss() : legal_move_loss(recipe.loss, model.output());
  };
  job.make_batch = [=](std::int64_t rows, Device device) {
    if (device.is_dry_run()) return dataset_of({}, planes)->empty_batch(rows, host_of(device));
    if (plays) return fake_played_batch(rows, recipe.fit.seed);
    return fake_batch(planes, rows, RandomStream(recipe.fit.seed) / "fake");
  };
  job.evaluate = [=](const nn::Model& model, const Loss&, const Dataset& data,
                     const EvaluateOptions& options) {
    return plays ? evaluate_play(model, data, options.batch_size)
                 : evaluate(model, data, options.batch_size);
  };
  return job;
}

// Memory depends on shapes alone and time nearly so, so a few games stand for any.
TrainingJob job_for(const Recipe& recipe, const Workload& workload) {
  const Planes planes = planes_of(recipe.input);
  const auto sample = dataset_of(random_positions(4096, /*seed=*/0), planes);
  const auto resized = [&](std::int64_t rows) {
    return rows > 0 ? std::make_shared<ResizedDataset>(sample, rows) : nullptr;
  };
  TrainingJob job = job_without_games(recipe, planes);
  job.train = resized(workload.train_positions);
  job.validation = resized(workload.test_positions);
  job.evaluate = [sample, whole = job.evaluate](const nn::Model& model, const Loss& loss,
                                                const Dataset& data,
                                                const EvaluateOptions& options) {
    const std::int64_t rows =
        std::min(data.size(), options.batch_size);  // no later batch is larger
    return whole(model, loss, ResizedDataset(sample, rows), {rows});
  };
  job.rehearse_afterwards = [sample, planes, games = workload.games](nn::Model& model) {
    if (games == 0 || planes == Planes::mover) return;  // a search has a context of its own
    const std::int64_t rows = std::min(games, most_games_at_once);
    const Tensor x = sample->empty_batch(rows, host_of(model.device())).x;
    fill(x, 0);
    probabilities(model, x);
  };
  return job;
}

}  // namespace

void expect_moves(const Games& games) {
  for (std::int64_t game = 0; game < games.game_count(); ++game) {
    if (std::ranges::any_of(games.plies(game), &Ply::has_move)) return;
  }
  fail("these games lack their moves, as a file of version 1 does; generate them again");
}

std::vector<std::string> loss_names() {
  std::vector<std::string> names = reel::loss_names();
  names.insert(names.end(), {"bce+cross-entropy", "bce+light-cross-entropy", play_loss_name});
  return names;
}

Loss legal_move_loss(std::string_view name, nn::Output output) {
  if (name == "bce+cross-entropy") return bce_and_cross_entropy(0.02);
  if (name == "bce+light-cross-entropy") return bce_and_cross_entropy(0.004);
  if (loss_kind(name) == LossKind::softmax) {
    const Loss loss = make_loss(name);
    const Loss on_legal = [loss](const Var& logits, const Var& target) {
      return loss(logits, uniform_over_legal(target));
    };
    return loss.is_replayable() ? replayable(on_legal) : on_legal;
  }
  // Play takes the sigmoid of the logits, whether or not the description says so.
  return make_loss(name, output == nn::Output::logits ? nn::Output::sigmoid : output);
}

Scores evaluate(const nn::Model& model, const Dataset& data, std::int64_t batch_size) {
  if (data.size() == 0) fail("evaluate: there are no positions");
  Tally tally;
  const Device host = host_of(model.device());
  for (const auto& [x, y] :
       Loader(data, {.batch_size = batch_size, .device = host, .workers = 0})) {
    const Tensor outputs = log_odds(model, x).to(host);
    const std::int64_t rows = x.size(0);
    const Var loss = binary_cross_entropy_with_logits(outputs, y);
    if (host.is_dry_run()) return {};
    tally.loss += loss.item<double>() * double(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      tally.add_position(row_of(outputs, row), row_of(y, row));
    }
  }
  return {{"test_loss", tally.loss / double(tally.positions)},
          {"test_accuracy", share(tally.exact_positions, tally.positions)},
          {"precision", share(tally.hits, tally.predicted_moves)},
          {"recall", share(tally.hits, tally.legal_moves)},
          {"legal_top_move", share(tally.legal_top_moves, tally.positions)}};
}

FitResult train(Network& network, const Recipe& recipe, GameSplit games, Games validation,
                int version) {
  if (network.plays()) expect_moves(games.train);
  TrainingJob job = job_without_games(recipe, network.planes);
  job.version = data_version_for(recipe.fit, version);
  if (job.version > 1) {
    network.seen = with_seen_games(network.seen, games.train, games.test);
    network.seen = with_seen_games(network.seen, validation, games.test);
    if (needs_validation(recipe.fit) && validation.game_count() == 0 &&
        games.test.game_count() > 0 && games.train.game_count() > 1) {
      GameSplit parts = split_by_game(games.train, default_held_out_ratio, recipe.fit.seed);
      games.train = std::move(parts.train);
      validation = std::move(parts.test);
    }
  }
  const auto rows_of = [&](Games& part) { return dataset_of(std::move(part), network.planes); };
  job.train = rows_of(games.train);
  if (validation.position_count() > 0) job.validation = rows_of(validation);
  if (games.test.position_count() > 0) job.test = rows_of(games.test);
  return reel::train(network.model, job);
}

FitResult train_on_fake_data(Network& network, const Recipe& recipe) {
  return reel::train(network.model, job_without_games(recipe, network.planes));
}

std::int64_t peak_bytes(const Recipe& recipe, const Workload& workload, Device device) {
  return reel::peak_bytes(job_for(recipe, workload), device);
}

BatchJob batch_job(const Recipe& recipe, const Workload& workload) {
  return reel::batch_job(job_for(recipe, workload));
}

}  // namespace reel::chess
