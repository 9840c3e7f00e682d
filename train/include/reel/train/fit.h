#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "reel/data/dataset.h"
#include "reel/nn/model.h"
#include "reel/nn/optimizer.h"
#include "reel/report/observer.h"
#include "reel/train/evaluate.h"
#include "reel/train/fit_options.h"

namespace reel {

/// Why a run ended.
enum class StopReason : std::uint8_t {
  finished,
  stop_after,
  time_limit,
  early_stopping,
  interrupted
};
/// The enumerator's name.
std::string_view to_string(StopReason reason);

/// What the checkpoints of one call of fit cost.
struct CheckpointCost {
  std::int64_t count = 0;
  /// Of all the files together.
  std::int64_t bytes = 0;
  /// For which training stood still.
  double stall_seconds = 0;
  /// Spent on writing, in the background or not.
  double write_seconds = 0;
};

/// Losses and counts cover the whole of a resumed run; times cover this call.
struct FitResult {
  /// The mean over the samples of the last epoch, as far as it went.
  double train_loss = 0;
  /// Of the last evaluation, or with early stopping, of the best.
  Scores scores;
  std::int64_t steps = 0;
  std::int64_t samples_seen = 0;
  StopReason stop_reason = StopReason::finished;
  /// The steps that the checkpoint had done already; 0 if the run did not resume.
  std::int64_t resumed_steps = 0;
  /// With early stopping, the step whose weights the model has; else 0.
  std::int64_t best_step = 0;

  double seconds = 0;
  /// A whole warm step, with the making of its batch: the median over the groups between records.
  /// 0 if there was no step left to take.
  double step_ms = 0;
  CheckpointCost checkpoints;
  /// The rows of a mean step, of all ranks together, over step_ms.
  double examples_per_second = 0;
  /// Zeros for a process alone.
  StepCost parallel = {};

  /// On a GPU, the steps of this call that ran as one CUDA graph, and the others by their reason.
  std::int64_t replayed_steps = 0;
  std::map<std::string, std::int64_t> plain_steps = {};
};

/// Trains on every row, the short last batch included; for a model with batch norm, a single last
/// row joins the batch before it. The data set augments its rows, if it can. A loss that is not
/// finite is an error that names its step.
FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Dataset& data,
              const FitOptions& options = {});

/// Trains on one batch over and over, for timing or as a check. An epoch is 100 steps.
FitResult fit(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, const Batch& batch,
              const FitOptions& options = {});

}  // namespace reel
