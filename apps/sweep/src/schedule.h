// What follows from a sweep's state. Every worker draws the same conclusions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "journal.h"

namespace reel::sweeps {

/// How reel's training begins its message about a loss that is not finite.
constexpr std::string_view divergence_message = "training diverged";

/// `diverged` or `failed`, by the message, which becomes one short line.
Outcome failure(std::string_view message, double seconds);
/// The objective, unless the outcome lacks it.
std::optional<double> objective_of(const Outcome& outcome, const Definition& definition);
/// The outcome with the status and reason that its objective gives it.
Outcome judged(Outcome outcome, const Definition& definition);

/// The round that is under way. Without halving there is only one.
struct Schedule {
  double stop = no_stop;
  /// How many trials take part.
  std::int64_t trials = 0;
  /// Its tasks that are not finished, whether started or not.
  std::vector<Task> open;
  /// For each trial, whether an earlier round left it behind.
  std::vector<bool> pruned;
};

/// The first round lasts until `all_chosen` says that no more points will come.
Schedule schedule(const State& state, bool all_chosen);

/// The values of a new trial, or nothing if every point has one.
std::optional<std::vector<SettingValue>> choose_point(const State& state);

}  // namespace reel::sweeps
