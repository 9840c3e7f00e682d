// The ranked table, before the terminal or the page gives it a form.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "reel/sweep/result.h"

namespace reel::sweeps {

struct Cell {
  std::string text;  ///< not yet printable
  /// What it sorts by, if it is not NaN.
  double number = NAN;
  /// Follows "±", if it is not empty.
  std::string spread;
};

struct Column {
  enum class Kind : std::uint8_t { number, variable, objective, metric, time, status };

  Kind kind;
  std::string name;
  bool numeric = true;
  std::vector<Cell> cells;

  /// Whether any two cells that are not empty differ.
  bool varies() const;
};

/// For the first `most_rows` rows: rank, run, variables, objective, other metrics, time, status.
std::vector<Column> table_of(const SweepResult& result, std::int64_t most_rows);

/// "28 trials: 25 ok, 3 diverged"
std::string tally_of(const SweepResult& result);

/// "ranked by validation_loss; the best trial's test_loss is 0.25", or nothing without that score.
std::string verdict_of(const SweepResult& result);

}  // namespace reel::sweeps
