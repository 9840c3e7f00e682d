// Learning an encoding, and telling of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "encoding.h"

namespace reel::table {

/// What the user has said of each column. That of the groups is unused, unless it is given a kind.
std::vector<std::optional<Kind>> given_kinds(const Table& table, const TableColumns& columns);

/// The one column that `entry` stands for. `flag` is for the error.
std::int64_t find_one(const Table& table, const std::string& entry, std::string_view flag);

/// The deviation is the population's, without gross outliers. A constant column is only centred.
ColumnEncoding fit_numbers(const std::vector<double>& numbers, std::span<const std::int64_t> rows,
                           int version);

/// Decides what each column is for, which takes all rows, and then learns from the training rows.
class EncodingFitter {
 public:
  /// `values` and `report` must outlive this.
  EncodingFitter(const Values& values, const DataOptions& options, DataReport& report);

  std::int64_t target() const { return target_; }
  /// Unused for the target.
  std::vector<Kind> input_kinds() const;
  /// The target with all of its classes, or with numbers as they are.
  const ColumnEncoding& unscaled_target() const { return unscaled_target_; }

  /// Also reports how each column is read.
  Encoding fit(std::span<const std::int64_t> training_rows) const;

 private:
  void read_classes();
  void judge_inputs(const std::vector<std::optional<Kind>>& given);
  ColumnEncoding fit_column(std::int64_t column, std::span<const std::int64_t> rows) const;
  void warn_of_slips(std::int64_t column, const Categories& categories) const;
  std::string describe(std::int64_t column, const ColumnEncoding& encoding) const;
  void describe(const Encoding& encoding) const;

  const Values& values_;
  const Table& table_;
  DataReport& report_;
  std::int64_t target_;
  ColumnEncoding unscaled_target_;
  std::vector<Verdict> verdicts_;  // for each column
};

}  // namespace reel::table
