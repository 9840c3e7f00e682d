#include "reel/train/chess/training.h"

#include <algorithm>
#include <span>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/kernels/tensors.h"
#include "reel/train/chess/play.h"
#include "reel/train/memory.h"
#include "reel/train/replay.h"

#include "batch/fit_job.h"
#include "batch/stand_in.h"
#include "chess/predict.h"
#include "validation_options.h"

namespace reel::chess {
namespace {

constexpr double cross_entropy_weight = 0.02;
constexpr float share_of_legal_moves = 0.0054F;

// The tiny term keeps a row without moves at zero.
Var uniform_over_legal(const Var& target) { return target / (sum(target, {1}, true) + 1e-20); }

// A game is lost by the share of all probability that falls on illegal moves. BCE alone weighs
// that little, so the second term scores the outputs as the distribution that play samples from.
// What a perfect network would score on it is taken off, so that the loss can fall to zero.
Var bce_and_cross_entropy(const Var& logits, const Var& target) {
  const Var uniform = uniform_over_legal(target);
  const Var perfect_logits = 100 * target;
  const Var excess =
      cross_entropy(logsigmoid(logits), uniform) - cross_entropy(perfect_logits, uniform);
  return binary_cross_entropy_with_logits(logits, target) + cross_entropy_weight * excess;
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

// Laid out as a real batch is.
Batch fake_batch(Planes planes, std::int64_t rows, RandomStream stream) {
  const Tensor x = normal({rows, 8, 8, plane_count(planes)}, 0, 1, stream / "inputs");
  const Tensor y = uniform({rows, move_indices}, 0, 1, stream / "targets");
  for (float& value : std::span(y.data<float>(), y.numel())) {
    value = value < share_of_legal_moves ? 1 : 0;
  }
  return {x.permute({0, 3, 1, 2}), y};
}

// Memory depends on shapes alone and time nearly so, so a few games stand for any.
LegalMoveDataset sample_of_games(Planes planes, Device device) {
  constexpr std::int64_t positions = 4096;
  return {device.is_dry_run() ? Games() : random_positions(positions, /*seed=*/0), planes};
}

void rehearse(const Recipe& recipe, FitOptions options, const Workload& workload, Device device) {
  const LegalMoveDataset sample = sample_of_games(planes_of(recipe.input), device);
  // As evaluation and play make them, on the host.
  const Device host = device.is_dry_run() ? Device::cpu().dry_run() : Device::cpu();
  const auto blank_rows = [&](std::int64_t rows) {
    Batch batch = sample.empty_batch(rows, host);
    fill(batch.x, 0);
    fill(batch.y, 0);
    return batch;
  };

  nn::Model model = make_network(recipe.description, sample.planes(), {.device = device}).model;
  options.evaluate = [&](const nn::Model&) {
    const std::int64_t rows = std::min(rows_at_once(options), workload.test_positions);
    if (rows == 0) return Scores();
    const auto [x, y] = blank_rows(rows);
    binary_cross_entropy_with_logits(log_odds(model, x).to(host), y);
    return Scores();
  };
  {
    nn::Optimizer optimizer = make_optimizer(model, recipe.optimizer);
    const Loss loss = legal_move_loss(recipe.loss, model.output());
    if (workload.train_positions == 0) {
      rehearse_fit(model, optimizer, loss, blank_rows(options.batch_size), options);
    } else {
      rehearse_fit(model, optimizer, loss, sample, workload.train_positions, options);
    }
  }
  if (workload.games == 0) return;
  model.eval();
  const Tensor x = blank_rows(std::min(workload.games, most_games_at_once)).x;
  probabilities(model, x);
}

FitResult fit_idly(Recipe recipe, const FitOptions& options, std::int64_t rows, Device device) {
  recipe.fit = options;
  recipe.optimizer.lr = 0;
  Network network = make_network(recipe.description, planes_of(recipe.input), {.device = device});
  if (rows == 0) return train_on_fake_data(network, recipe);
  const LegalMoveDataset sample = sample_of_games(network.planes, device);
  nn::Optimizer optimizer = make_optimizer(network.model, recipe.optimizer);
  return fit(network.model, optimizer, legal_move_loss(recipe.loss, network.model.output()),
             StandIn(sample, rows), options);
}

}  // namespace

Loss legal_move_loss(std::string_view name, nn::Output output) {
  if (name == "bce+cross-entropy") return replayable(bce_and_cross_entropy);
  if (name == "cross-entropy") {
    return replayable([](const Var& logits, const Var& target) {
      return cross_entropy(logits, uniform_over_legal(target));
    });
  }
  // Play takes the sigmoid of the logits, whether or not the description says so.
  return make_loss(name, output == nn::Output::logits ? nn::Output::sigmoid : output);
}

Scores evaluate(const nn::Model& model, const LegalMoveDataset& data, std::int64_t batch_size) {
  if (data.size() == 0) fail("evaluate: there are no positions");
  Tally tally;
  for (const auto& [x, y] : Loader(data, {.batch_size = batch_size, .workers = 0})) {
    const Tensor outputs = log_odds(model, x);
    const std::int64_t rows = x.size(0);
    tally.loss += binary_cross_entropy_with_logits(outputs, y).item<double>() * double(rows);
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
  FitOptions options = recipe.fit;
  if (settle_data_version(options, version) > 1) {
    network.seen = with_seen_games(network.seen, games.train, games.test);
    network.seen = with_seen_games(network.seen, validation, games.test);
    if (needs_validation(options) && validation.game_count() == 0 && games.test.game_count() > 0 &&
        games.train.game_count() > 1) {
      GameSplit parts = split_by_game(games.train, default_held_out_ratio, options.seed);
      games.train = std::move(parts.train);
      validation = std::move(parts.test);
    }
    watch_validation(options, validation.game_count() > 0);
  }
  const LegalMoveDataset train_data(std::move(games.train), network.planes);
  const LegalMoveDataset validation_data(std::move(validation), network.planes);
  const LegalMoveDataset test_data(std::move(games.test), network.planes);
  if (validation_data.size() + test_data.size() > 0) {
    options.evaluate = [&](const nn::Model& model) {
      const auto scores_on = [&](const LegalMoveDataset& data) {
        return data.size() > 0 ? evaluate(model, data, rows_at_once(options)) : Scores();
      };
      Scores scores = scores_on(test_data);
      for (const auto& [name, score] : scores_on(validation_data)) {
        scores[validation_twin(name)] = score;
      }
      return scores;
    };
  }
  nn::Optimizer optimizer = make_optimizer(network.model, recipe.optimizer);
  return fit(network.model, optimizer, legal_move_loss(recipe.loss, network.model.output()),
             train_data, options);
}

FitResult train_on_fake_data(Network& network, const Recipe& recipe) {
  nn::Optimizer optimizer = make_optimizer(network.model, recipe.optimizer);
  return fit(
      network.model, optimizer, legal_move_loss(recipe.loss, network.model.output()),
      fake_batch(network.planes, recipe.fit.batch_size, RandomStream(recipe.fit.seed) / "fake"),
      recipe.fit);
}

std::int64_t peak_bytes(const Recipe& recipe, const Workload& workload, Device device) {
  return reel::peak_bytes(device,
                          [&](Device twin) { rehearse(recipe, recipe.fit, workload, twin); });
}

BatchJob batch_job(const Recipe& recipe, const Workload& workload) {
  FitJob job{.options = recipe.fit, .rows = workload.train_positions};
  job.rehearse = [=](Device device, const FitOptions& options) {
    rehearse(recipe, options, workload, device);
  };
  job.fit = [=](Device device, const FitOptions& options, std::int64_t rows) {
    return fit_idly(recipe, options, rows, device);
  };
  return reel::batch_job(job);
}

}  // namespace reel::chess
