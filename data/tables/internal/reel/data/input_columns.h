// A table's encoding, for those who apply it without reel's reader.
#pragma once

#include "reel/data/survey.h"
#include "reel/data/training_data.h"

namespace reel::table {

struct InputColumn {
  /// Without a header, "column_1" and so on.
  std::string name;

  /// One-hot, if there are any. Each spelling that a file is likely to have names its category.
  std::int64_t categories = 0;
  std::map<std::string, std::int64_t> spellings = {};

  /// Otherwise (value - mean) / scale or 0, then 1 for a missing value, then a date's cycles.
  double mean = 0, scale = 1;
  bool marks_missing = false, is_date = false;
  /// What each of those is clamped to; empty if the model has no ranges.
  std::vector<Range> bounds = {};
};

/// In the order of the model's inputs.
std::vector<InputColumn> input_columns(const Preprocessing& preprocessing);

}  // namespace reel::table
