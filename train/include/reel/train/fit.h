#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "reel/data/dataset.h"
#include "reel/nn/model.h"
#include "reel/nn/optimizer.h"
#include "reel/train/observer.h"

namespace reel {

/// The mean loss of a batch, from Model::logits and the targets.
using Loss = std::function<Var(const Var& logits, const Var& target)>;

/// Measures of a model by name, such as "test_loss".
using Scores = std::map<std::string, double>;

struct FitOptions {
  std::int64_t batch_size = 64;
  /// The length of the run and of its schedule: `steps` unless that is 0, else `epochs`.
  std::int64_t epochs = 1;
  std::int64_t steps = 0;
  /// Unless both have their defaults, these replace the optimizer's schedule.
  Schedule::Decay decay = Schedule::Decay::constant;
  double warmup = 0;  ///< as a share of the run

  /// These end the run early and leave the schedule as it is; 0 means never.
  double stop_after_epochs = 0;
  double time_limit_seconds = 0;

  bool shuffle = true;
  std::uint64_t seed = 0;

  /// Called in evaluation mode after each epoch, every `evaluate_every` steps, and at the end.
  std::function<Scores(const nn::Model&)> evaluate;
  std::int64_t evaluate_every = 0;

  /// Gets "epoch", "lr", "train_loss" and the scores. It is flushed even if the run fails.
  Observer* observer = nullptr;
  /// Steps between records; 0 chooses by the run's length. Only a record waits for the device.
  std::int64_t log_every = 0;
  /// On standard error.
  bool show_progress = false;
};

struct FitResult {
  /// The mean over the samples of the last epoch, as far as it went.
  double train_loss = 0;
  /// Of the last evaluation.
  Scores scores;
  std::int64_t steps = 0;
  std::int64_t samples_seen = 0;
  double seconds = 0;
  /// A whole warm step, with the making of its batch: the median over the groups between records.
  double step_ms = 0;
};

/// Trains on every row, the short last batch included; for a model with batch norm, a single last
/// row joins the batch before it. A loss that is not finite is an error that names its step.
FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
              const FitOptions& options = {});

/// Trains on one batch over and over, for timing or as a check. An epoch is 100 steps.
FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
              const FitOptions& options = {});

/// The mean over samples, in the model's present mode.
double mean_loss(const nn::Model& model, const Loss& loss, const Dataset& data,
                 std::int64_t batch_size = 64);

}  // namespace reel
