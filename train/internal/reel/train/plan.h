#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "reel/train/fit.h"

namespace reel {

/// FitOptions, checked and turned into steps. What is due at a step never depends on where a run
/// stops or how long it is, so a resumed run does and records what an unbroken one would.
class Plan {
 public:
  Plan(const FitOptions& options, std::int64_t steps_per_epoch);

  const FitOptions& options() const { return options_; }
  /// Of the schedule.
  std::int64_t length() const { return length_; }
  /// The length, or less with stop_after_epochs.
  std::int64_t last_step() const { return last_step_; }
  double epochs_at(std::int64_t step) const { return double(step) / double(per_epoch_); }

  // What is due after `step` steps.
  bool ends_epoch(std::int64_t step) const { return step % per_epoch_ == 0; }
  bool evaluates(std::int64_t step) const;
  bool records(std::int64_t step) const;
  bool checkpoints(std::int64_t step) const;

  /// The name of the score that is watched, given those of the last evaluation.
  std::string monitored(const Scores& scores) const;
  /// None if the optimizer is to keep its own.
  std::optional<nn::Schedule> schedule() const;
  /// The options that a resumed run may not change, beyond those that the optimizer knows.
  std::map<std::string, std::string> settings(const Scores& scores = {}) const;

 private:
  const FitOptions& options_;
  std::int64_t per_epoch_, length_, last_step_;
};

}  // namespace reel
