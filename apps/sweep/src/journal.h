// A sweep's state is a list of numbered entries, each a file that is never changed. A writer makes
// the next number only if nobody else has, and so only if it has read all that came before: several
// processes agree without a lock or a server, on any file system with hard links or atomic renames.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data_watch.h"
#include "definition.h"

namespace reel::sweeps {

/// One round of one seed of one trial.
struct Task {
  std::int64_t run_num = 0;
  std::int64_t repeat = 0;
  double stop = no_stop;
};

/// How a task ended, before a look at the objective.
struct Outcome {
  TrialStatus status = TrialStatus::ok;
  std::string reason;
  TrialMetrics metrics;
  double seconds = 0;
  /// The data that gave this result, on its way into the journal. A failure has none.
  Digests inputs;
};

struct RunState {
  /// Who started it last, until that round is finished.
  std::string worker;
  /// By their stops. Each one's seconds include those of the rounds before it.
  std::map<double, Outcome> rounds;
};

struct TrialState {
  std::vector<SettingValue> values;
  std::vector<RunState> runs;  ///< one for each repeat
};

struct State {
  Definition definition;
  std::vector<TrialState> trials;  ///< by run_num, less 1
  std::int64_t finished = 0;       ///< rounds, retried ones included
  Digests inputs;                  ///< of all finished rounds

  bool is_defined() const { return !definition.objective.empty(); }
  const RunState& run(const Task& task) const {
    return trials.at(task.run_num - 1).runs.at(task.repeat);
  }
};

class Journal {
 public:
  /// Reads all entries in `folder`, which must exist. `worker` is this writer's unique name.
  Journal(std::filesystem::path folder, std::string worker);

  const State& state() const { return state_; }
  std::int64_t size() const { return size_; }
  /// Reads what others have added. True if there was something.
  bool refresh();

  // Each of these adds an entry. False means that another writer was first: nothing was added, the
  // state is now up to date, and the caller must think again.

  /// The variables must be in the order of an earlier definition.
  bool define(const Definition& definition);
  /// `values` are for a new trial, and else ignored.
  bool start(const Task& task, const std::vector<SettingValue>& values = {});
  bool finish(const Task& task, const Outcome& outcome);
  /// Forgets the rounds that failed or timed out.
  bool retry();

 private:
  std::filesystem::path path_of(std::int64_t number) const;
  bool add(const std::string& entry);

  std::filesystem::path folder_;
  std::string worker_;
  State state_;
  std::int64_t size_ = 0;
};

}  // namespace reel::sweeps
