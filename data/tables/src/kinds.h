// What a column holds, judged by its name and all of its cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reel/data/training_data.h"

#include "values.h"

namespace reel::table {

enum class Kind : std::uint8_t { numbers, categories, dates, unused };

struct Verdict {
  Kind kind;
  /// Of an unused column: what it holds.
  std::string reason;
  /// Whether the user may have meant something else.
  bool is_guess = false;
  /// What would have it used, if not --categorical or --numeric.
  std::string remedy = {};
};

/// Numbers with a stray word among them are an error.
Verdict judge_input(const Values& values, std::int64_t column, DataReport& report);

/// Never unused: a column that cannot be a target is an error.
Kind judge_target(const Values& values, std::int64_t column, std::optional<Task> task);

}  // namespace reel::table
