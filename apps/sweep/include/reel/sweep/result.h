// What a sweep found.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reel/sweep/settings.h"

namespace reel {

/// Numbers by name, as an evaluation's Scores are.
using TrialMetrics = std::map<std::string, double>;

/// How a trial ended.
enum class TrialStatus : std::uint8_t {
  ok,
  diverged,  ///< the objective or the training loss was not finite
  failed,
  timeout,
  pruned,  ///< successive halving preferred others
};
/// The enumerator's name.
std::string_view to_string(TrialStatus status);

/// A trial with one seed.
struct TrialRun {
  std::uint64_t seed = 0;
  TrialStatus status = TrialStatus::ok;
  /// Why it diverged, failed or timed out, in one line.
  std::string reason;
  TrialMetrics metrics;
  /// In seconds, over all rounds of halving.
  double running_time = 0;
  /// Its own files. Its curves, if it recorded any, are in metrics.csv there.
  std::filesystem::path folder;
};

/// One trial: a point of the search, and a row of results.csv.
struct SweepRow {
  /// From 1, in the order in which the points were chosen.
  std::int64_t run_num = 0;
  /// One for each of SweepResult::variables.
  std::vector<SettingValue> values;
  /// Means over the runs. The objective is among them, even if it is "running_time", unless the
  /// trial ended without it.
  TrialMetrics metrics;
  /// Sample standard deviations; empty for a single run.
  TrialMetrics spread;
  double running_time = 0;  ///< the mean, in seconds
  /// That of the first run that went wrong, if one did.
  TrialStatus status = TrialStatus::ok;
  std::string reason;
  /// With halving, the epochs after which the metrics were taken; 0 for training's own end.
  double stop_after_epochs = 0;
  /// One for each seed that has been run.
  std::vector<TrialRun> runs;
};

/// All trials of a sweep's folder, ranked.
struct SweepResult {
  std::filesystem::path folder;
  /// The settings that were varied. Each has values or a range.
  std::vector<AnySetting> variables;
  /// The others, each with the `value` that all trials got.
  std::vector<AnySetting> constants;
  std::string objective;
  bool maximize = false;
  /// If the objective was measured on validation rows, its twin on the test rows, such as
  /// "test_loss". The best trial's is the score to quote. Empty if that trial has none.
  std::string test_metric;
  /// Of all rows together: the objective first, then by the alphabet.
  std::vector<std::string> metric_names;
  std::int64_t repeats = 1;
  bool halving = false;

  /// The best first: `ok` rows, then `pruned` ones, then the rest by number.
  std::vector<SweepRow> rows;
  /// For a command's sweep, a line for a shell that runs the best trial again.
  std::string best_command;
  /// False while work is left: after a time limit or an interruption, or in other processes.
  bool complete = false;

  /// Null if no trial is `ok`.
  const SweepRow* best() const {
    return rows.empty() || rows.front().status != TrialStatus::ok ? nullptr : &rows.front();
  }
};

/// The ranked table for a terminal, without a line break at its end. Rows past `most_rows` are
/// only counted.
std::string to_string(const SweepResult& result, std::int64_t most_rows = 30);

}  // namespace reel
