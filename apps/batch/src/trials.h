#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "reel/batch/search.h"

namespace reel {

/// Tries a job at one size after another against one limit, and logs each try.
class Trials {
 public:
  /// Both must outlive it. `has_dry_runs` is false for a job that ignores its device.
  Trials(const BatchJob& job, const BatchSearchOptions& options, bool has_dry_runs = true);

  BatchTry dry_run(std::int64_t size);
  BatchTry real_steps(std::int64_t size);
  /// The memory is a dry run's if there can be one, since timing leaves out the evaluation.
  BatchTry time(std::int64_t size, double seconds);

  /// The least size that the job can train on: 1, or 2 as batch norm on flat samples needs.
  std::int64_t smallest();
  /// For when not even that fits.
  [[noreturn]] void fail_for_lack_of_memory();

  const MemoryLimit& limit() const { return limit_; }
  const std::vector<BatchTry>& log() const { return log_; }

 private:
  std::int64_t predicted_peak(std::int64_t size) const;
  BatchTry run(BatchTry::Kind kind, std::int64_t size, const std::function<void()>& work) const;
  double time_whole_calls(std::int64_t size, double seconds) const;
  BatchTry record(const BatchTry& attempt);

  const BatchJob& job_;
  const BatchSearchOptions& options_;
  bool has_dry_runs_;
  std::int64_t live_;  // before the search
  MemoryLimit limit_;
  std::optional<std::int64_t> smallest_;
  std::vector<BatchTry> log_;
};

/// Doubles from `start` until a size does not fit, and bisects. The answer fits and, unless it is
/// `most`, the next does not; it is 0 if 1 does not fit.
std::int64_t largest_that(const std::function<bool(std::int64_t)>& fits, std::int64_t start,
                          std::int64_t most);

}  // namespace reel
