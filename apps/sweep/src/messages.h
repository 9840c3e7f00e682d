#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "reel/io/progress.h"

#include "schedule.h"

namespace reel::sweeps {

/// What a worker says on standard error.
class Messages {
 public:
  /// If not `verbose`, it tells only of failures and warnings.
  explicit Messages(bool verbose) : verbose_(verbose) {}

  void opened(const State& state, const std::filesystem::path& folder, int jobs, int threads);
  /// Updates the bar of a round that will have so many trials.
  void show(const Schedule& round, std::int64_t trials, const Definition& definition);
  void finished(const Task& task, const Outcome& outcome, const State& state,
                const std::filesystem::path& folder);
  /// For a task that another worker has. Says so once.
  void waiting(const Task& task, const State& state);
  void warn(const std::string& line);
  /// Ends the bar.
  void close() { bar_.reset(); }

 private:
  void say(const std::string& line);

  bool verbose_;
  std::optional<Progress> bar_;
  std::pair<double, std::int64_t> bar_is_for_;  // a round's stop and its number of runs
  std::int64_t bar_done_before_ = 0;
  std::string awaited_;
};

}  // namespace reel::sweeps
