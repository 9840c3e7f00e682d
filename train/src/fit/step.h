// What fit does on the device. A dry run goes through the same code, so it needs the same memory.
#pragma once

#include <cstdint>
#include <vector>

#include "reel/train/fit.h"

#include "fit/checkpoint.h"

namespace reel {

/// Sums losses on the device, so that adding one never makes the host wait. The sums are over a
/// group, which is the steps since the last record, and over the epoch.
class RunningLoss {
 public:
  explicit RunningLoss(Device device);

  /// `loss` is a mean over `samples`. One that is not finite is a fault.
  void add(const Var& loss, std::int64_t samples, bool starts_step);
  void start_epoch();

  // These wait for the device.

  /// The group's mean. The next group starts here.
  double end_group();
  double epoch_mean() const;

  std::int64_t samples_seen() const { return samples_seen_; }

  void save(Checkpoint& checkpoint) const;
  void load(const Checkpoint& checkpoint);

 private:
  Tensor totals_;  // as kernels::TrackLoss keeps them: steps, the group's sum, the epoch's sum
  std::int64_t group_samples_ = 0, epoch_samples_ = 0, samples_seen_ = 0;
};

/// Takes training steps: forward and backward for each micro-batch, clipping, and the update.
class Stepper {
 public:
  Stepper(const nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
          const FitOptions& options);

  void step(const Batch& batch, RunningLoss& running) const;

 private:
  std::int64_t parts_of(std::int64_t rows) const;

  const nn::Model& model_;
  nn::Optimizer& optimizer_;
  const Loss& loss_;
  const FitOptions& options_;
  std::vector<Parameter> parameters_;
  bool needs_two_rows_;
};

/// Whether the model cannot train on a single row, as with batch norm.
bool needs_two_rows(const nn::Model& model);

/// The L2 norm of all the parameters: one float64, which is finite only if they all are.
Tensor norm_of_weights(const nn::Model& model);

/// options.evaluate(model), in evaluation mode and without gradients; no scores if there is none.
Scores run_evaluation(nn::Model& model, const FitOptions& options);

}  // namespace reel
