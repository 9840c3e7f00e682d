#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "reel/sweep/sweep.h"

namespace reel::sweeps {

constexpr std::int64_t journal_version = 2;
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
  /// That of the sweep's first entry. Version 1 has no validation rows, and an older split.
  std::int64_t version = journal_version;
  /// Whether runs are told to hold out validation rows. It stays so under another objective.
  bool validates = false;
  /// The objective that the user named, which may be the `test_` twin. It is not stored.
  std::string named_objective;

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

/// Test scores choose nothing: for reel's programs, the `validation_` twin becomes the objective.
void rank_on_validation_rows(Definition& definition);

/// A new definition as it would continue the `stored` sweep, which keeps its own rules.
Definition under_rules_of(const Definition& stored, Definition wanted);

/// The `test_` twin of an objective that was measured on validation rows; else empty.
std::string test_twin(const Definition& definition);

/// Why `wanted` cannot continue the `stored` sweep, a phrase for each reason. It can if it only has
/// more values or repeats, or another objective where that has not steered the search.
std::vector<std::string> conflicts(const Definition& stored, const Definition& wanted);

std::string_view name_of(Search search);

}  // namespace reel::sweeps
