#include "reel/data/open_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/data/class_names.h"
#include "reel/data/hold_out.h"
#include "reel/data/input_range.h"
#include "reel/io/text.h"

#include "fit_encoding.h"
#include "groups.h"
#include "table_rows.h"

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
    const std::string_view cell = table.columns[column][first];
    report.warnings.push_back(
        fmt::format("{} has no value; left out {} without a target{}", table.place(first, column),
                    count_of(table.rows() - std::ssize(rows), "row"),
                    cell.empty() || is_floating(y.dtype())
                        ? ""
                        : fmt::format("; if {0} is a class, pass --not-missing {0}", quote(cell))));
  }
  return rows;
}

// A table's inputs and targets, and what its labelled rows are for.
struct SplitTable {
  Encoding encoding;
  Places places;
  Tensor x, y;
  Rows labelled;
  Groups groups;
  std::vector<Use> uses;

  std::vector<std::uint64_t> hashes() const {
    const TensorDataset inputs(x);
    return survey(Subset(inputs, labelled)).hashes;
  }

  // Only with an earlier model is x needed.
  void assign(const Values& values, const std::vector<Kind>& kinds, const DataOptions& options,
              TrainingData& data) {
    const TensorDataset targets(y, y);
    const Subset rows(targets, labelled);
    groups = groups_among(values, kinds, labelled, options);
    std::vector<Use> earlier;
    if (x.defined()) {
      earlier = earlier_uses(rows, hashes(), options, false);
      const std::vector<Use> of_groups = uses_in(earlier_record(options), groups.hashes);
      for (std::size_t i = 0; i < of_groups.size(); ++i) {
        earlier[groups.places[i]] = std::max(earlier[groups.places[i]], of_groups[i]);
      }
    }
    uses = assign_rows(rows, groups.of_row, std::move(earlier), shares_for(options, false),
                       options.seed, data);
  }

  // Of the rows, and of the groups' names.
  std::string record(std::string_view earlier) const {
    std::vector<std::uint64_t> all = hashes();
    std::vector<Use> all_uses = uses;
    all.insert(all.end(), groups.hashes.begin(), groups.hashes.end());
    for (const std::int64_t place : groups.places) all_uses.push_back(uses[place]);
    return with_uses(earlier, all, all_uses);
  }

  Rows training_rows() const {
    Rows rows;
    for (std::size_t i = 0; i < uses.size(); ++i) {
      if (uses[i] == Use::training) rows.push_back(labelled[i]);
    }
    return rows;
  }
};

TableFormat format_like(const Encoding& encoding, TableFormat format) {
  std::ranges::copy(encoding.missing, std::back_inserter(format.missing));
  std::ranges::copy(encoding.not_missing, std::back_inserter(format.not_missing));
  return format;
}

// A table that is encoded as the training table was.
struct EncodedTable {
  EncodedTable(const std::filesystem::path& path, const Preprocessing& preprocessing,
               const TableFormat& format, bool every_row)
      : encoding(encoding_from_json(preprocessing.at(preprocessing_key))),
        names(encoding.names()),
        table(read_table(path, format_like(encoding, format), encoding.version, &names, every_row)),
        values(table, format_like(encoding, format), encoding.version),
        report(report_on(table)),
        places(find_places(encoding, values, report)),
        x(encode_inputs(encoding, values, places, report)) {}

  ColumnEncoding& target() { return encoding.columns[encoding.target]; }
  std::int64_t& target_column() { return places[encoding.target]; }

  void read_target() {
    if (target_column() >= 0) y = encode_target(target(), values, target_column());
  }

  void bound(const Preprocessing& preprocessing) {
    bound_inputs(x, stored_ranges(preprocessing), encoding, table, places, report);
  }

  // The rows that have a target.
  Rows expect_labels(std::string_view user) {
    if (!y.defined()) {
      fail("{} lacks the target column{}, which {} needs", table.file,
           target().name.empty() ? "" : ' ' + quote(target().name), user);
    }
    if (const std::optional<std::string> unknown = unknown_class()) {
      fail("{} that the training data has", *unknown);
    }
    return expect_targets(y, table, target_column(), report);
  }

  // "new.csv:7: column 'species' has 'Emperor'", for the first such row.
  std::optional<std::string> unknown_class() {
    if (!y.defined() || target().kind != Kind::categories) return std::nullopt;
    const std::span classes(y.data<std::int64_t>(), y.numel());
    const std::int64_t row = std::ranges::find(classes, target().inputs()) - classes.begin();
    if (row == table.rows()) return std::nullopt;
    return fmt::format(
        "{} has {}, which is none of the classes {}", table.place(row, target_column()),
        quote(table.columns[target_column()][row]), list_of(target().categories, 10));
  }

  Encoding encoding;
  std::vector<std::string> names;
  Table table;
  Values values;
  DataReport report;
  Places places;
  Tensor x, y;
};

// The model has settled what each column is for. Only its target may have another name.
void follow_flags(EncodedTable& encoded, const DataOptions& options) {
  const Table& table = encoded.table;
  if (!options.columns.target.empty()) {
    encoded.target_column() = find_one(table, options.columns.target, "--target");
    if (!encoded.target().name.empty() && !table.names.empty()) {
      encoded.target().name = table.names[encoded.target_column()];
    }
  }
  TableColumns columns = options.columns;
  columns.group.clear();
  const std::vector<std::optional<Kind>> given = given_kinds(table, columns);
  for (std::int64_t i = 0; i < std::ssize(encoded.places); ++i) {
    const std::int64_t column = encoded.places[i];
    const Kind kind = encoded.encoding.columns[i].kind;
    const bool is_both = encoded.encoding.is_input(i) && column == encoded.target_column();
    if (column < 0 || (given[column].value_or(kind) == kind && !is_both)) continue;
    const char* taking = kind == Kind::numbers ? "takes numbers from" : "takes categories from";
    fail("{}: the model that training starts from {} {}, and keeps its own reading", table.file,
         kind == Kind::unused ? "leaves out" : taking, table.title(column));
  }
  const bool has_classes = encoded.target().kind == Kind::categories;
  if (options.task && has_classes != (options.task == Task::classification)) {
    fail("--task: the model that training starts from is for {}",
         has_classes ? "classification" : "regression");
  }
}

void tell_of_constants(const Encoding& encoding, std::span<const Range> ranges,
                       DataReport& report) {
  std::vector<std::string> names;
  for (std::int64_t i = 0; i < std::ssize(encoding.columns) && !ranges.empty(); ++i) {
    if (!encoding.is_input(i)) continue;
    const ColumnEncoding& column = encoding.columns[i];
    const auto is_constant = [](Range range) { return range.low == range.high; };
    if (std::ranges::all_of(ranges.first(column.codes()), is_constant)) {
      names.push_back(column.name.empty() ? std::to_string(i + 1) : column.name);
    }
    ranges = ranges.subspan(column.codes());
  }
  if (!names.empty()) report.notes.push_back("left out, as constant: " + list_of(names, 8));
}

Range bulk_in(const Tensor& column, const Rows& rows) {
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(),
                         [at = column.data<float>(), step = column.stride(0)](std::int64_t row) {
                           return at[row * step];
                         });
  const auto [low, high] = bulk_of(std::move(values));
  return {float(low), float(high)};
}

// One mistyped target would outweigh all other rows. Those that are held out stay as they are.
void bound_targets(const SplitTable& split, const Table& table, const Rows& rows,
                   DataReport& report) {
  const Range bulk = bulk_in(split.y, rows);
  const std::int64_t column = split.places[split.encoding.target];
  for (bool is_first = true; const std::int64_t row : rows) {
    float& target = split.y.data<float>()[row];
    if (target >= bulk.low && target <= bulk.high) continue;
    target = std::clamp(target, bulk.low, bulk.high);
    if (!std::exchange(is_first, false)) continue;
    report.warnings.push_back(
        fmt::format("{} has {}, far from all other targets; such values are clamped for training",
                    table.place(row, column), quote(table.columns[column][row])));
  }
}

// Learns the range of the inputs, records who has seen what, and gives the parts.
TrainingData training_data(SplitTable& split, const Table& table, TrainingData data,
                           const DataOptions& options) {
  data.class_names = split.encoding.columns[split.encoding.target].categories;
  if (!options.columns.group.empty() && !table.names.empty()) {
    data.preprocessing[group_key] = table.names[find_one(table, options.columns.group, "--group")];
  }
  data.preprocessing[preprocessing_key] = to_json(split.encoding);
  if (options.version > 1) {
    data.preprocessing[seen_key] = split.record(earlier_record(options));
    const Rows rows = split.training_rows();
    std::vector<Range> ranges(split.x.size(1));
    for (int i = 0; i < split.x.size(1); ++i) ranges[i] = bulk_in(split.x.select(1, i), rows);
    if (data.class_names.empty()) bound_targets(split, table, rows, data.report);
    store_ranges(data.preprocessing, ranges);
    ranges = stored_ranges(data.preprocessing);
    tell_of_constants(split.encoding, ranges, data.report);
    bound_inputs(split.x, ranges, split.encoding, table, split.places, data.report);
  }
  const std::vector<std::int64_t> widths = split.encoding.widths();
  for (std::int64_t input = 0; const std::int64_t width : widths) {
    if (width > 0) data.one_hot.push_back({input, width});
    input += std::max<std::int64_t>(width, 1);
  }
  take_parts(data, std::make_shared<TableRows>(split.x, split.y, widths), split.labelled,
             split.groups.of_row, split.uses);
  limit_rows(data, options);
  data.held_out = held_out_rows(data);
  return data;
}

// Another quantity, or the same in other units, is learnt in a scale of its own.
void refit_target(SplitTable& split, const Values& values, bool is_renamed, DataReport& report) {
  ColumnEncoding& target = split.encoding.columns[split.encoding.target];
  if (target.kind != Kind::numbers) return;
  const std::int64_t column = split.places[split.encoding.target];
  const ColumnEncoding own =
      fit_numbers(values.numbers(column), split.training_rows(), values.version());
  const double spread = own.scale / target.scale;
  const bool is_near = std::abs(own.mean - target.mean) < 4 * target.scale && spread < 4;
  if (is_near && (!is_renamed || spread >= 0.25)) return;
  target.mean = own.mean;
  target.scale = own.scale;
  split.y = encode_target(target, values, column);
  report.warnings.push_back(fmt::format(
      "{} is unlike the earlier model's target, and is scaled anew", values.table().title(column)));
}

TrainingData open_as_before(const std::filesystem::path& path, const Preprocessing& preprocessing,
                            DataOptions options) {
  EncodedTable encoded(path, preprocessing, options.read.table, /*every_row=*/false);
  const std::int64_t earlier_target = encoded.target_column();
  follow_flags(encoded, options);
  const auto remember = [](auto& known, const auto& words) {
    for (const std::string& word : words) {
      if (std::ranges::count(known, word) == 0) known.push_back(word);
    }
  };
  remember(encoded.encoding.missing, options.read.table.missing);
  remember(encoded.encoding.not_missing, options.read.table.not_missing);
  if (const auto group = preprocessing.find(group_key);
      options.columns.group.empty() && group != preprocessing.end() &&
      std::ranges::count(encoded.table.names, group->second) == 1) {
    options.columns.group = group->second;
  }
  if (std::vector<std::string>& known = encoded.target().categories;
      encoded.target_column() >= 0 && !known.empty()) {
    const Categories found = encoded.values.categories(encoded.target_column());
    std::vector<std::string> names(found.all.size());
    std::ranges::transform(found.all, names.begin(), &Category::name);
    known = with_new_classes(known, names, match(found, known));
  }
  encoded.read_target();
  encoded.report.notes.emplace_back("its columns are read as the earlier model's were");

  SplitTable split{encoded.encoding, encoded.places, encoded.x, encoded.y,
                   encoded.expect_labels("training")};
  std::vector<Kind> kinds(encoded.table.width(), Kind::unused);
  for (std::int64_t i = 0; i < std::ssize(split.places); ++i) {
    if (split.encoding.is_input(i)) kinds[split.places[i]] = split.encoding.columns[i].kind;
  }
  TrainingData data{.preprocessing = preprocessing, .report = encoded.report};
  split.assign(encoded.values, kinds, options, data);
  refit_target(split, encoded.values, encoded.target_column() != earlier_target, data.report);
  return training_data(split, encoded.table, std::move(data), options);
}

}  // namespace

TrainingData open_for_training(const std::filesystem::path& path, const DataOptions& options) {
  if (options.init && options.init->preprocessing.contains(preprocessing_key)) {
    return open_as_before(path, options.init->preprocessing, options);
  }
  const Table table = read_table(path, options.read.table, options.version);
  const Values values(table, options.read.table, options.version);
  TrainingData data{.report = report_on(table)};
  DataReport& report = data.report;
  for (const std::string& word : table.unmatched) {
    report.warnings.push_back(fmt::format("{}: no cell has --missing {}", table.file, quote(word)));
  }
  if (table.width() == 1) {
    fail(
        "{}: training needs a column of inputs and one of targets, but there is only one; see "
        "--separator",
        table.file);
  }

  const EncodingFitter fitter(values, options, report);
  SplitTable split{.places = Places(table.width()),
                   .y = encode_target(fitter.unscaled_target(), values, fitter.target())};
  std::iota(split.places.begin(), split.places.end(), 0);
  split.labelled = expect_targets(split.y, table, fitter.target(), report);
  split.assign(values, fitter.input_kinds(), options, data);
  split.encoding = fitter.fit(split.training_rows());
  split.encoding.missing = options.read.table.missing;
  split.encoding.not_missing = options.read.table.not_missing;
  split.encoding.version = options.version;

  const ColumnEncoding& target = split.encoding.columns[fitter.target()];
  split.x = encode_inputs(split.encoding, values, split.places, report);
  split.y = encode_target(target, values, fitter.target());
  if (!options.task && values.census(fitter.target()).words() == 0) {
    report.notes.emplace_back(
        target.kind == Kind::numbers
            ? "the target's numbers are taken as regression targets; for classes, pass --task "
              "classification"
            : "the target's numbers are taken as classes; for regression, pass --task regression");
  }
  return training_data(split, table, std::move(data), options);
}

NewData open_for_model(const std::filesystem::path& path, const Preprocessing& preprocessing,
                       const TableFormat& format) {
  EncodedTable encoded(path, preprocessing, format, /*every_row=*/true);
  encoded.bound(preprocessing);
  encoded.read_target();
  if (const std::optional<std::string> unknown = encoded.unknown_class()) {
    encoded.report.warnings.push_back(*unknown + "; such rows count as wrong");
  }
  const bool has_labels = encoded.y.defined() && !rows_with_target(encoded.y).empty();
  NewData data{.rows = std::make_shared<TableRows>(encoded.x, has_labels ? encoded.y : Tensor(),
                                                   encoded.encoding.widths()),
               .report = encoded.report};
  const Table& table = encoded.table;
  for (const std::string& entry : format.keep) {
    for (const std::int64_t column : table.find(entry, "--keep")) {
      KeptColumn& kept = data.kept.emplace_back();
      kept.name = table.names.empty() ? fmt::format("column_{}", column + 1) : table.names[column];
      for (std::int64_t row = 0; row < table.rows(); ++row)
        kept.cells.emplace_back(table.columns[column][row]);
    }
  }
  return data;
}

NewData open_for_testing(const std::filesystem::path& path, const Preprocessing& preprocessing,
                         const TableFormat& format) {
  EncodedTable encoded(path, preprocessing, format, /*every_row=*/false);
  encoded.bound(preprocessing);
  encoded.read_target();
  Rows rows = encoded.expect_labels("a score");
  const auto all = std::make_shared<TableRows>(encoded.x, encoded.y, encoded.encoding.widths());
  return {.rows = std::make_shared<Subset>(all, std::move(rows)), .report = encoded.report};
}

std::unique_ptr<Dataset> codes_of(const Dataset& rows) {
  const auto* part = dynamic_cast<const Subset*>(&rows);
  const auto* all = part ? dynamic_cast<const TableRows*>(part->whole().get()) : nullptr;
  if (all == nullptr) return nullptr;
  return std::make_unique<Subset>(std::make_shared<TensorDataset>(all->codes()), part->rows());
}

TargetScale target_scale(const std::string& stored) {
  const Encoding encoding = encoding_from_json(stored);
  const ColumnEncoding& target = encoding.columns[encoding.target];
  return {target.mean, target.scale};
}

}  // namespace reel::table
