// What the sweeps of functions and of commands share.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "journal.h"

namespace reel::sweeps {

/// All that a runner needs to do a task.
struct Assignment {
  std::int64_t run_num = 0;
  std::vector<AnySetting> settings;
  std::uint64_t seed = 0;
  std::filesystem::path folder;
  double stop = no_stop;
  /// Whether the folder holds an earlier round. If not, it is empty.
  bool resume = false;
  /// From 0; no other run of this worker has it now.
  int job = 0;
  int threads = 1;
  /// See Presence::descriptor.
  int presence = -1;
  /// Variables that tell reel's programs how to split the data. One without a value is removed.
  std::map<std::string, std::optional<std::string>> split;
};

struct Runner {
  /// Called on a thread of its own. Returns nothing if it ended because `cancel` became true. An
  /// exception means that no run can succeed, and ends the sweep.
  std::function<std::optional<Outcome>(const Assignment&, const std::atomic<bool>& cancel)> run;
  /// A line for a shell that would do the same; empty for a function.
  std::function<std::string(const Assignment&)> command_line;
  /// The words that `run` would run; empty for a function.
  std::function<std::vector<std::string>(const Assignment&)> words;
};

/// Takes tasks from the folder and runs them, until none is left or the options end it.
SweepResult work(const Definition& definition, const Runner& runner, const SweepOptions& options);

}  // namespace reel::sweeps
