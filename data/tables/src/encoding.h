// How a table's rows become a model's inputs and targets: learnt from one table, applied to any.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reel/data/survey.h"
#include "reel/data/training_data.h"

#include "kinds.h"
#include "values.h"

namespace reel::table {

/// Of classes, and of the commonest categories of a column that get an input each.
inline constexpr std::int64_t max_classes = 10'000;

struct ColumnEncoding {
  /// Empty without a header.
  std::string name;
  Kind kind = Kind::unused;
  /// A number, or a date in days, becomes (value - mean) / scale, and a missing one 0.
  double mean = 0;
  double scale = 1;
  /// Whether a second input is 1 where the number is missing.
  bool marks_missing = false;
  /// One input for each. They are all 0 for a missing value or any other category.
  std::vector<std::string> categories;
  /// Of dates, if those of training showed it. A date also gives its cycles.
  std::optional<bool> day_first = {};

  std::int64_t inputs() const;
  /// As TableRows keeps the inputs: a category as one number.
  std::int64_t codes() const { return categories.empty() ? inputs() : 1; }
};

struct Encoding {
  /// All of the training table's, in its order.
  std::vector<ColumnEncoding> columns;
  std::int64_t target = 0;
  /// As in TableFormat.
  std::vector<std::string> missing, not_missing;
  int version = 1;  ///< of the data's rules

  bool is_input(std::int64_t column) const {
    return column != target && columns[column].kind != Kind::unused;
  }
  /// For each code of a row: the categories that it stands for, or 0 if it is an input itself.
  std::vector<std::int64_t> widths() const;
  /// Empty if the table had no header.
  std::vector<std::string> names() const;
};

std::string to_json(const Encoding& encoding);
/// Anything that to_json would not write is an error.
Encoding encoding_from_json(std::string_view text);

/// For each column of an encoding, its number in a table; -1 if it is absent.
using Places = std::vector<std::int64_t>;

/// By name if both have names, and else by position. An absent input is an error, and so are
/// positions that the values leave in doubt.
Places find_places(const Encoding& encoding, const Values& values, DataReport& report);

/// For each category of a table, its index among the `known`, or their number if it is new.
std::vector<std::int64_t> match(const Categories& found, const std::vector<std::string>& known);

/// float32 [rows, codes]
Tensor encode_inputs(const Encoding& encoding, const Values& values, const Places& places,
                     DataReport& report);

/// Clamps the codes from encode_inputs to the bounds of these ranges, and names the columns.
void bound_inputs(const Tensor& x, std::span<const Range> ranges, const Encoding& encoding,
                  const Table& table, const Places& places, DataReport& report);

/// For all rows: int64 [rows] or float32 [rows, 1], with what NewData has for a missing value and
/// for an unknown class.
Tensor encode_target(const ColumnEncoding& target, const Values& values, std::int64_t column);

}  // namespace reel::table
