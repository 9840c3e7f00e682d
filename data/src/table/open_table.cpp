#include "open_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/data/subset.h"

#include "fit_encoding.h"
#include "names.h"

namespace reel::table {
namespace {

using Rows = std::vector<std::int64_t>;

DataReport report_on(const Table& table) {
  DataReport report{.notes = {table.summary()}};
  for (const std::string& line : table.skipped) {
    report.warnings.push_back(fmt::format("{}: {}", table.file, line));
  }
  return report;
}

// `y` is from encode_target.
Rows rows_with_target(const Tensor& y) {
  const std::vector<double> targets = y.to_vector<double>();
  Rows rows;
  for (std::int64_t row = 0; row < std::ssize(targets); ++row) {
    if (is_floating(y.dtype()) ? !std::isnan(targets[row]) : targets[row] >= 0) rows.push_back(row);
  }
  return rows;
}

Rows expect_targets(const Tensor& y, const Table& table, std::int64_t column, DataReport& report) {
  Rows rows = rows_with_target(y);
  if (rows.empty()) fail("{}: the target, {}, has no values", table.file, table.title(column));
  if (std::ssize(rows) < table.rows()) {
    std::int64_t first = 0;
    while (first < std::ssize(rows) && rows[first] == first) ++first;
    report.warnings.push_back(fmt::format("{} has no value; left out {} without a target",
                                          table.place(first, column),
                                          count_of(table.rows() - std::ssize(rows), "row")));
  }
  return rows;
}

RowSplit split_labelled(const Tensor& y, const Rows& labelled, const DataOptions& options) {
  const double ratio =
      options.test_data.empty() ? options.test_ratio.value_or(default_test_ratio) : 0;
  const TensorDataset targets(y, y);
  RowSplit split = split_rows(Subset(targets, labelled), ratio, options.seed);
  for (std::int64_t& row : split.train) row = labelled[row];
  for (std::int64_t& row : split.test) row = labelled[row];
  return split;
}

// A table that is encoded as the training table was.
struct EncodedTable {
  EncodedTable(const std::filesystem::path& path, const std::string& stored, TableFormat format) {
    const Encoding encoding = encoding_from_json(stored);
    const std::vector<std::string> names = encoding.names();
    format.missing.insert(format.missing.end(), encoding.missing.begin(), encoding.missing.end());
    table = read_table(path, format, &names);
    report = report_on(table);

    const Values values(table, format.decimal);
    const Places places = find_places(encoding, table, report);
    target = encoding.columns[encoding.target];
    target_column = places[encoding.target];
    x = encode_inputs(encoding, values, places, report);
    if (target_column >= 0) y = encode_target(target, values, target_column);
  }

  // "new.csv:7: column 'species' has 'Emperor'", for the first such row.
  std::optional<std::string> unknown_class() const {
    if (!y.defined() || target.kind != Kind::categories) return std::nullopt;
    const std::span classes(y.data<std::int64_t>(), y.numel());
    const std::int64_t row = std::ranges::find(classes, target.inputs()) - classes.begin();
    if (row == table.rows()) return std::nullopt;
    return fmt::format("{} has {}, which is none of the classes {}",
                       table.place(row, target_column), quote(table.columns[target_column][row]),
                       list_of(target.categories, 10));
  }

  Table table;
  DataReport report;
  ColumnEncoding target;
  std::int64_t target_column;
  Tensor x, y;
};

}  // namespace

TrainingData open_for_training(const std::filesystem::path& path, const DataOptions& options) {
  const Table table = read_table(path, options.read.table);
  const Values values(table, options.read.table.decimal);
  TrainingData data{.report = report_on(table)};
  if (table.width() == 1) {
    fail(
        "{}: training needs a column of inputs and one of targets, but there is only one; see "
        "--separator",
        table.file);
  }

  const EncodingFitter fitter(values, options, data.report);
  const Tensor unscaled = encode_target(fitter.unscaled_target(), values, fitter.target());
  const Rows labelled = expect_targets(unscaled, table, fitter.target(), data.report);
  RowSplit split = split_labelled(unscaled, labelled, options);
  Encoding encoding = fitter.fit(split.train);
  encoding.missing = options.read.table.missing;

  Places places(table.width());
  std::iota(places.begin(), places.end(), 0);
  DataReport said_already;
  const ColumnEncoding& target = encoding.columns[encoding.target];
  const auto all =
      std::make_shared<TensorDataset>(encode_inputs(encoding, values, places, said_already),
                                      encode_target(target, values, encoding.target));
  data.train = std::make_shared<Subset>(all, std::move(split.train));
  if (!split.test.empty()) data.test = std::make_shared<Subset>(all, std::move(split.test));
  data.class_names = target.categories;
  data.preprocessing[preprocessing_key] = to_json(encoding);

  if (!options.task && values.census(encoding.target).words() == 0) {
    data.report.notes.emplace_back(
        target.kind == Kind::numbers
            ? "the target's numbers are taken as quantities; for classes, pass --task "
              "classification"
            : "the target's numbers are taken as classes; for quantities, pass --task regression");
  }
  return data;
}

NewData open_for_model(const std::filesystem::path& path, const std::string& stored,
                       const TableFormat& format) {
  EncodedTable encoded(path, stored, format);
  if (const std::optional<std::string> unknown = encoded.unknown_class()) {
    encoded.report.warnings.push_back(*unknown + "; such rows count as wrong");
  }
  const bool has_labels = encoded.y.defined() && !rows_with_target(encoded.y).empty();
  return {.rows = std::make_shared<TensorDataset>(encoded.x, has_labels ? encoded.y : Tensor()),
          .report = encoded.report};
}

NewData open_for_testing(const std::filesystem::path& path, const std::string& stored,
                         const TableFormat& format) {
  EncodedTable encoded(path, stored, format);
  if (!encoded.y.defined()) {
    fail("{} lacks the target column{}, which a test needs", encoded.table.file,
         encoded.target.name.empty() ? "" : ' ' + quote(encoded.target.name));
  }
  if (const std::optional<std::string> unknown = encoded.unknown_class()) {
    fail("{} that the training data has", *unknown);
  }
  Rows rows = expect_targets(encoded.y, encoded.table, encoded.target_column, encoded.report);
  const auto all = std::make_shared<TensorDataset>(encoded.x, encoded.y);
  return {.rows = std::make_shared<Subset>(all, std::move(rows)), .report = encoded.report};
}

TargetScale target_scale(const std::string& stored) {
  const Encoding encoding = encoding_from_json(stored);
  const ColumnEncoding& target = encoding.columns[encoding.target];
  return {target.mean, target.scale};
}

}  // namespace reel::table
