// How to read a CSV or TSV file. What is left out is worked out from the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace reel {

/// How a table is written.
struct TableFormat {
  /// ' ' stands for any run of spaces and tabs.
  std::optional<char> separator;
  /// '.' or ','; the other then separates thousands.
  std::optional<char> decimal;
  std::optional<bool> header;
  /// Lines at the top that are no part of the table.
  std::int64_t skip_lines = 0;
  /// What stands for a missing value, beside an empty cell, NA, NaN, ? and the like.
  std::vector<std::string> missing;
  /// Words such as NA that are a category, and no missing value.
  std::vector<std::string> not_missing = {};
  /// Whether 01/02/2024 is the first of February.
  std::optional<bool> day_first = {};
  /// By iconv's name. The default is UTF-8, or what a byte-order mark says.
  std::string encoding = {};
  /// For prediction: columns, as in TableColumns, whose text goes into NewData::kept.
  std::vector<std::string> keep = {};
};

/// What a table's columns are for. Each entry is a name, a number from 1, a range such as "3-7",
/// or several of these with commas between them.
struct TableColumns {
  /// One column; the last if empty.
  std::string target;
  std::vector<std::string> ignore;
  /// These are read so, whatever they look like.
  std::vector<std::string> categorical, numeric;
  /// One column. Rows that share a value there stay on one side of every split. It is an input
  /// only if it is also listed as categorical or numeric.
  std::string group;
};

}  // namespace reel
