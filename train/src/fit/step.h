// What fit does on the device. A dry run goes through the same code, so it needs the same memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "reel/core/step_graph.h"
#include "reel/data/loader.h"
#include "reel/train/checkpoint.h"
#include "reel/train/fit.h"

#include "fit/batches.h"
#include "fit/split_batch.h"

namespace reel {

/// Sums losses on the device, so that adding one never makes the host wait. The sums are over a
/// group, which is the steps since the last record, and over the epoch.
class RunningLoss {
 public:
  explicit RunningLoss(Device device);

  /// `loss` is a mean over `samples`. One that is not finite is a fault.
  void add(const Var& loss, std::int64_t samples, bool starts_step);
  /// The host's part of add(), which a replay does not repeat: once for each step.
  void count(std::int64_t samples);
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

class Replica;

/// Takes training steps: forward and backward for each micro-batch, clipping, and the update.
class Stepper {
 public:
  /// `replica` is null for a process alone.
  Stepper(const nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
          const FitOptions& options, Replica* replica);

  /// The step that follows `done` others. With a replica, the batches are its shards, and `running`
  /// gets the loss of the global batch. All calls must have the same `batches` and `running`.
  void step(const Batches& batches, std::int64_t done, RunningLoss& running);
  /// Why the last step did not run as a CUDA graph; empty if it did.
  std::string_view why_plain() const { return graph_.why_plain(); }

 private:
  std::string_view why_not_to_replay(const Batches& batches, std::int64_t done) const;
  void train_on(const Batch& batch, RunningLoss& running) const;
  void backward_alone(const Batch& batch, RunningLoss& running) const;

  const nn::Model& model_;
  nn::Optimizer& optimizer_;
  const Loss& loss_;
  const FitOptions& options_;
  Replica* replica_;
  std::vector<Parameter> parameters_;
  bool needs_two_rows_, is_replayable_;
  Batch streamed_;  // where the graph finds a batch that comes from the host
  StepGraph graph_;
};

/// The number of micro-batches for one row or more.
int parts_of(std::int64_t rows, std::int64_t micro_batch_size, bool needs_two_rows);
/// A view of some of the batch's rows.
Batch rows_of(const Batch& batch, Shard shard);
/// Even parts of this rank's rows, which must outlive them.
SplitBatch::Parts micro_batches(const Batch& own, int count, std::int64_t all_rows);

void expect_one_number(std::string_view op, const Var& loss, Device device);

/// Whether the model cannot train on a single row, as with batch norm.
bool needs_two_rows(const nn::Model& model);

/// The L2 norm of all the parameters: one float64, which is finite only if they all are.
Tensor norm_of_weights(const nn::Model& model);

/// options.evaluate(model), in evaluation mode and without gradients; no scores if there is none.
Scores run_evaluation(nn::Model& model, const FitOptions& options);

}  // namespace reel
