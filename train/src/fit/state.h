#pragma once

#include <cstdint>
#include <optional>

#include "reel/nn/plateau.h"
#include "reel/train/checkpoint.h"
#include "reel/train/plan.h"

#include "fit/early_stopping.h"
#include "fit/step.h"
#include "fit/weight_average.h"

namespace reel {

/// All that a run carries from one step to the next, and so all that a checkpoint holds. The place
/// in the data follows from the count of steps.
struct TrainingState {
  /// As it is before the first step. Gives the optimizer its schedule.
  TrainingState(nn::Model& model, nn::Optimizer& optimizer, const Plan& plan);

  /// Shares the run's tensors.
  Checkpoint save() const;
  /// Refuses a checkpoint with other settings or too many steps, before anything changes.
  void load(const Checkpoint& checkpoint);
  /// Loads one that another rank has accepted. A parameter server's workers leave out the
  /// optimizer.
  void restore(const Checkpoint& checkpoint, bool with_optimizer);

  nn::Model& model;
  nn::Optimizer& optimizer;
  const Plan& plan;
  /// What a resumed run may not change.
  Texts settings;

  std::int64_t steps = 0;
  double last_lr = 0;
  Scores scores;  ///< of the last evaluation
  RunningLoss running;
  std::optional<nn::ReduceLrOnPlateau> plateau;
  std::optional<EarlyStopping> early_stopping;
  std::optional<WeightAverage> average;
};

}  // namespace reel
