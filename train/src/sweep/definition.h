#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "reel/train/sweep.h"

namespace reel::sweeps {

constexpr std::int64_t most_runs = 100'000;
/// The stop of a round that lets training end by itself.
constexpr double no_stop = std::numeric_limits<double>::infinity();

/// What all who work in one folder must agree on.
struct Definition {
  std::vector<AnySetting> variables, constants;
  SweepCommand command;  ///< without words for a function
  std::string objective;
  bool maximize = false;
  Search search = Search::grid;
  std::uint64_t seed = 0;
  std::int64_t repeats = 1;
  std::optional<HalvingOptions> halving;

  double first_stop() const { return halving ? halving->min_epochs : no_stop; }
  double last_stop() const {
    return halving && halving->max_epochs > 0 ? halving->max_epochs : no_stop;
  }
  /// Null if there is no such variable or constant.
  const AnySetting* find(std::string_view name) const;
  /// How many points there are; infinite with a range of real numbers.
  double point_count() const;
  /// The variables with these values, then the constants.
  std::vector<AnySetting> settings_at(const std::vector<SettingValue>& values) const;
};

/// Checks all that a user gave, and settles the defaults.
Definition define(const std::vector<AnySetting>& settings, const SweepCommand& command,
                  const SweepOptions& options);

/// Why `wanted` cannot continue the `stored` sweep, a phrase for each reason. It can if it only has
/// more values or repeats, or another objective where that has not steered the search.
std::vector<std::string> conflicts(const Definition& stored, const Definition& wanted);

std::string_view name_of(Search search);

}  // namespace reel::sweeps
