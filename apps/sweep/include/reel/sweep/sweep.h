// Searches for the settings that give the best metric. See docs/reference/sweeps.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/report/observer.h"
#include "reel/sweep/result.h"
#include "reel/sweep/settings.h"

namespace reel {

struct FitOptions;

/// How a sweep chooses its points.
enum class Search : std::uint8_t {
  automatic,  ///< random if a setting has a range, else grid
  grid,
  random,
  tpe,  ///< a tree-structured Parzen estimator, which draws near the best trials so far
};

/// Successive halving: all trials train for a little, and the best of them go on, round by round.
struct HalvingOptions {
  /// The epochs of the first round.
  double min_epochs = 1;
  /// Those of the last. 0 means the value of a setting or a command's flag named "epochs"; without
  /// one, the last round has no limit.
  double max_epochs = 0;
  /// Each round keeps one trial in so many, and trains to so many times the epochs.
  std::int64_t factor = 3;
};

/// A sweep's goal, its search and its limits.
struct SweepOptions {
  /// The metric to rank by, or "running_time". Exactly one of the two is needed. A `test_` score of
  /// reel's own programs stands for its `validation_` twin.
  std::string minimize, maximize;
  /// The same sweep in the same folder continues, or shares the work with the processes that run
  /// it there now. Empty means a new folder under runs/.
  std::filesystem::path folder;

  Search search = Search::automatic;
  /// Points in all, earlier ones included. 0 means the whole of a grid; for another search, as many
  /// as the time limit allows, or else 20.
  std::int64_t trials = 0;
  /// Runs of each point, with the seeds `seed`, `seed` + 1 and so on.
  std::int64_t repeats = 1;
  std::uint64_t seed = 0;
  std::optional<HalvingOptions> halving = {};

  /// The settings to vary; the others keep their defaults. Empty means all that can be varied.
  std::vector<std::string> vary;
  /// A development run: each setting that has a `dev` value takes it.
  bool dev = false;

  /// Runs at once. They divide the current context's threads between them.
  int jobs = 1;
  /// For this call. Runs that it cuts short are done again when the sweep continues. 0 means none.
  double time_limit_seconds = 0;
  /// For one run, or with halving for one round of it; then its status is `timeout`.
  double trial_time_limit_seconds = 0;
  /// Asked many times a second; true ends the sweep as the time limit does. See StopOnSignal.
  std::function<bool()> interrupted;

  /// Runs again what had failed or timed out before this call.
  bool retry_failed = false;
  /// Replaces the sweep that the folder holds, once this one has ended with a trial that is `ok`.
  bool overwrite = false;
  /// False returns as soon as all that is left is in the hands of other processes.
  bool wait_for_others = true;

  bool plots = true;
  /// A line on standard error for each run. Failures and warnings are shown in any case.
  bool show_progress = true;
  /// Called on the caller's thread once the folder is open, and whenever results.csv is written.
  std::function<void(const SweepResult&)> on_update;
};

/// What a sweep's function gets: one point with one seed.
struct Trial {
  std::int64_t run_num = 0;
  /// Each has its `value`.
  std::vector<AnySetting> settings;
  std::uint64_t seed = 0;
  /// For the run's own files. It is empty at first, and kept from one round of halving to the next.
  std::filesystem::path folder;
  /// With halving, the epochs at which to stop, counted from the start; 0 means at the end.
  double stop_after_epochs = 0;
  /// With halving, a place in the folder for what the next round resumes from; else empty.
  std::filesystem::path checkpoint;
  /// Writes metrics.csv in the folder; the sweep draws it.
  Observer observer;
  /// True once the run is out of time or the sweep is ending. From then on, making a tensor
  /// throws, so only long work of other kinds has to ask.
  std::function<bool()> interrupted;

  /// The setting's value in this trial.
  template <class T>
  T operator[](const Setting<T>& setting) const {
    return value(setting.name).template as<T>();
  }
  /// An Error for a name that the sweep was not given.
  const SettingValue& value(std::string_view name) const;
  /// Options with which fit takes the seed and the observer, and stops and resumes for halving.
  FitOptions fit_options();
};

/// Calls `function` for each trial, on a thread and in a Context of its own. An exception fails
/// that trial only. Writes results.csv, report.html and plots in the folder.
SweepResult sweep(const std::vector<AnySetting>& settings,
                  const std::function<TrialMetrics(Trial&)>& function, const SweepOptions& options);

/// A program whose last JSON object on standard output holds a trial's metrics.
struct SweepCommand {
  /// The program and its arguments; no shell reads them. A setting replaces {name}, or else is
  /// appended as `--name value`. There are also {out}, {seed}, {threads}, {stop-after} and {job}.
  std::vector<std::string> words;
  /// Whether --json, --out, --seed and --threads are appended too, and for halving --stop-after
  /// and --resume.
  bool append = true;
};

/// Runs each trial as a process. Nothing that it starts outlives it or the caller, however they
/// end.
SweepResult sweep(const std::vector<AnySetting>& settings, const SweepCommand& command,
                  const SweepOptions& options);

/// The folder of the best run so far, if `folder` is a sweep's. That none has succeeded is an
/// error.
std::optional<std::filesystem::path> best_run_in(const std::filesystem::path& folder);

}  // namespace reel
