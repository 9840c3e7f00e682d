#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "reel/core/stopwatch.h"
#include "reel/io/progress.h"
#include "reel/train/fit.h"
#include "reel/train/plan.h"

#include "fit/batches.h"
#include "fit/checkpoint_writer.h"
#include "fit/history_log.h"
#include "fit/replica.h"
#include "fit/state.h"
#include "fit/step_timer.h"

namespace reel {

/// One call of fit. Several ranks all hold the same state, and so take the same decisions; what
/// only one of them can know, such as a signal or the time, they settle together.
class TrainingLoop {
 public:
  /// Resumes, if the options say so. Whatever it refuses, it has changed no file.
  TrainingLoop(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss, Batches batches,
               const FitOptions& options);

  FitResult run();

 private:
  const Ranks& ranks() const { return options_.parallel.ranks; }
  void add_settings();
  std::unique_ptr<Replica> join_ranks();
  std::optional<Checkpoint> open_checkpoint();
  void share_checkpoint(std::optional<Checkpoint> checkpoint);

  std::optional<StopReason> reason_to_stop() const;
  void take_step();
  void count_replay();
  void record_losses();
  void evaluate();
  double monitored_score() const;
  void checkpoint_if_due(CheckpointWriter& writer);
  void expect_finite_weights() const;
  FitResult close(StopReason reason);

  void record(std::string_view name, double value);
  /// For what only rank 0 does, while the others go on. Its failure waits for share_failure().
  void alone(const std::function<void()>& work);
  void share_failure() const;

  const FitOptions& options_;
  Batches batches_;
  Plan plan_;
  TrainingState state_;
  std::unique_ptr<Replica> replica_;  // null for a process alone
  Stepper stepper_;
  HistoryLog history_{options_.checkpoint.file, options_.observer};
  std::optional<CheckpointWriter> writer_;
  std::exception_ptr failure_;
  std::int64_t resumed_steps_ = 0, resumed_samples_ = 0;
  std::int64_t replayed_steps_ = 0;
  std::map<std::string, std::int64_t> plain_steps_;

  Stopwatch clock_, since_flush_, since_checkpoint_;
  StepTimer timer_;
  Progress progress_;
};

}  // namespace reel
