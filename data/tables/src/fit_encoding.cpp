#include "fit_encoding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reel/core/fail.h"
#include "reel/data/input_range.h"
#include "reel/io/text.h"

#include "serial_numbers.h"

namespace reel::table {
namespace {

using RowSpan = std::span<const std::int64_t>;

ColumnEncoding fit_categories(const Categories& categories, RowSpan rows, int version) {
  std::vector<std::int64_t> counts(categories.all.size());
  for (const std::int64_t row : rows) {
    if (categories.of_row[row] >= 0) ++counts[categories.of_row[row]];
  }
  std::vector<std::int64_t> kept(counts.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](std::int64_t index) { return counts[index] == 0; });
  std::ranges::sort(kept, {}, [&](std::int64_t index) { return std::pair(-counts[index], index); });
  kept.resize(std::min(std::ssize(kept), version > 1 ? max_classes : 256));
  std::ranges::sort(kept);

  ColumnEncoding encoding{.kind = Kind::categories};
  for (const std::int64_t index : kept) encoding.categories.push_back(categories.all[index].name);
  return encoding;
}

}  // namespace

std::int64_t find_one(const Table& table, const std::string& entry, std::string_view flag) {
  const std::vector<std::int64_t> found = table.find(entry, flag);
  if (found.size() > 1) {
    fail("{}: {} stands for {} columns of {}; give the number of one", flag, quote(entry),
         found.size(), table.file);
  }
  return found.front();
}

std::vector<std::optional<Kind>> given_kinds(const Table& table, const TableColumns& columns) {
  std::vector<std::optional<Kind>> kinds(table.width());
  const auto give = [&](const std::vector<std::string>& entries, const char* flag, Kind kind) {
    for (const std::string& entry : entries) {
      for (const std::int64_t column : table.find(entry, flag)) kinds[column] = kind;
    }
  };
  if (!columns.group.empty()) kinds[find_one(table, columns.group, "--group")] = Kind::unused;
  give(columns.numeric, "--numeric", Kind::numbers);
  give(columns.categorical, "--categorical", Kind::categories);
  give(columns.ignore, "--ignore", Kind::unused);
  return kinds;
}

ColumnEncoding fit_numbers(const std::vector<double>& numbers, RowSpan rows, int version) {
  std::vector<double> present;
  for (const std::int64_t row : rows) {
    if (!std::isnan(numbers[row])) present.push_back(numbers[row]);
  }
  ColumnEncoding encoding{.kind = Kind::numbers, .marks_missing = present.size() < rows.size()};
  if (present.empty()) return encoding;
  if (version > 1) {
    const auto bulk = bulk_of(present);
    std::erase_if(present, [&](double value) { return value < bulk.first || value > bulk.second; });
  }

  // Offsets from one of the values are exactly zero in a constant column.
  const auto count = static_cast<double>(present.size());
  double offsets = 0;
  for (const double value : present) offsets += value - present.front();
  encoding.mean = present.front() + offsets / count;
  double squares = 0;
  for (const double value : present) squares += (value - encoding.mean) * (value - encoding.mean);
  if (const double deviation = std::sqrt(squares / count); deviation > 0)
    encoding.scale = deviation;
  return encoding;
}

EncodingFitter::EncodingFitter(const Values& values, const DataOptions& options, DataReport& report)
    : values_(values),
      table_(values.table()),
      report_(report),
      target_(options.columns.target.empty()
                  ? table_.width() - 1
                  : find_one(table_, options.columns.target, "--target")) {
  const TableColumns& columns = options.columns;
  const std::vector<std::optional<Kind>> given = given_kinds(table_, columns);
  const auto is_ignored = [&](std::int64_t column) { return given[column] == Kind::unused; };
  while (columns.target.empty() && target_ > 0 && is_ignored(target_)) --target_;
  if (is_ignored(target_)) {
    fail("{}: {} is the target", columns.ignore.empty() ? "--group" : "--ignore",
         table_.title(target_));
  }

  std::optional<Task> task = options.task;
  if (!task && given[target_] == Kind::categories) task = Task::classification;
  const bool may_be_regression = options.prefer_regression && values.census(target_).words() == 0;
  if (!task && (given[target_] == Kind::numbers || may_be_regression)) task = Task::regression;
  unscaled_target_.kind = given[target_] == Kind::categories && task == Task::classification
                              ? Kind::categories
                              : judge_target(values, target_, task);
  if (unscaled_target_.kind == Kind::categories) read_classes();
  judge_inputs(given);
}

void EncodingFitter::judge_inputs(const std::vector<std::optional<Kind>>& given) {
  // What is tabulated against one variable has nothing else to learn from.
  const bool is_function = table_.width() == 2;
  for (std::int64_t column = 0; column < table_.width(); ++column) {
    const std::optional<Kind> kind = column == target_ ? unscaled_target_.kind : given[column];
    DataReport doubts;
    Verdict verdict = kind ? Verdict{*kind} : judge_input(values_, column, doubts);
    if (!kind && verdict.kind == Kind::numbers && values_.version() > 1 && !is_function &&
        holds_serial_numbers(values_, column, target_, unscaled_target_.kind)) {
      verdict = {Kind::unused, "serial numbers", true};
    }
    std::vector<std::string>& warnings = report_.warnings;
    if (verdict.is_guess) {
      if (verdict.remedy.empty()) {
        verdict.remedy = (values_.census(column).words() > 0 ? "--categorical " : "--numeric ") +
                         table_.argument(column);
      }
      warnings.push_back(fmt::format("{} is left out, since it holds {}; {} would use it",
                                     table_.title(column), verdict.reason, verdict.remedy));
    } else {
      warnings.insert(warnings.end(), doubts.warnings.begin(), doubts.warnings.end());
    }
    verdicts_.push_back(verdict);
  }
}

std::vector<Kind> EncodingFitter::input_kinds() const {
  std::vector<Kind> kinds(verdicts_.size());
  std::ranges::transform(verdicts_, kinds.begin(), &Verdict::kind);
  kinds[target_] = Kind::unused;
  return kinds;
}

void EncodingFitter::read_classes() {
  const Categories classes = values_.categories(target_);
  const std::int64_t count = std::ssize(classes.all);
  if (count < 2 || count > max_classes) {
    fail("{}: the target, {}, has {}, but it needs 2 to {}; see --target and --task", table_.file,
         table_.title(target_), count_of(count, "class"), max_classes);
  }
  for (const Category& each : classes.all) unscaled_target_.categories.push_back(each.name);
  warn_of_slips(target_, classes);
}

Encoding EncodingFitter::fit(RowSpan training_rows) const {
  Encoding encoding{.target = target_};
  for (std::int64_t column = 0; column < table_.width(); ++column) {
    encoding.columns.push_back(fit_column(column, training_rows));
    if (!table_.names.empty()) encoding.columns.back().name = table_.names[column];
  }
  if (encoding.widths().empty()) {
    const auto guess = std::ranges::find_if(verdicts_, &Verdict::is_guess);
    fail("{}: no column is left as an input{}", table_.summary(),
         guess == verdicts_.end()
             ? "; see --separator and --ignore"
             : fmt::format("; {} holds {}, see --categorical and --numeric",
                           table_.title(guess - verdicts_.begin()), guess->reason));
  }
  describe(encoding);
  return encoding;
}

ColumnEncoding EncodingFitter::fit_column(std::int64_t column, RowSpan rows) const {
  const Kind kind = verdicts_[column].kind;
  if (kind == Kind::unused) return {};
  if (kind == Kind::numbers) return fit_numbers(values_.numbers(column), rows, values_.version());
  if (kind == Kind::dates) {
    ColumnEncoding encoding =
        fit_numbers(values_.dates(column).value_or(std::vector<double>()), rows, values_.version());
    encoding.kind = Kind::dates;
    encoding.day_first = values_.day_first(column);
    return encoding;
  }
  if (column == target_) return unscaled_target_;
  const Categories categories = values_.categories(column);
  warn_of_slips(column, categories);
  return fit_categories(categories, rows, values_.version());
}

// A spelling in another case has been merged. Any other slip shows as a category of one row.
void EncodingFitter::warn_of_slips(std::int64_t column, const Categories& categories) const {
  const std::vector<Category>& all = categories.all;
  const auto has_other_case = [](const Category& each) { return !each.other_case.empty(); };
  if (const auto merged = std::ranges::find_if(all, has_other_case); merged != all.end()) {
    report_.warnings.push_back(
        fmt::format("{}: letter case and a last full stop are ignored, so {} is {}",
                    table_.title(column), quote(merged->other_case), quote(merged->name)));
  }
  const std::int64_t lone = std::ranges::count(all, 1, &Category::count);
  if (lone == 0 || lone > 3 || table_.rows() < 10 * std::ssize(all)) return;
  for (const Category& each : all) {
    if (each.count > 1) continue;
    report_.warnings.push_back(fmt::format("{} has {}, which no other row has; is it misspelt?",
                                           table_.place(each.first_row, column), quote(each.name)));
  }
}

std::string EncodingFitter::describe(std::int64_t column, const ColumnEncoding& encoding) const {
  if (encoding.kind == Kind::unused) {
    const std::string& reason = verdicts_[column].reason;
    return reason.empty() ? "ignored" : "left out: " + reason;
  }
  const Census& census = values_.census(column);
  std::string text;
  std::int64_t missing = census.count(Spelling::missing);
  if (encoding.kind == Kind::dates) {
    text = fmt::format("dates{}: the time, and its cycles",
                       encoding.day_first == true ? ", day first" : "");
  } else if (encoding.kind == Kind::numbers) {
    const bool with_comma =
        values_.decimal(column) == ',' && census.numbers() > census.count(Spelling::plain);
    text = fmt::format("numbers{}, mean {:.5g}, scale {:.5g}",
                       with_comma ? " with a decimal comma" : "", encoding.mean, encoding.scale);
  } else {
    const Categories found = values_.categories(column);
    missing = std::ranges::count(found.of_row, -1);
    const std::int64_t count = encoding.inputs();
    text = fmt::format("{} {}", count, column == target_ ? "classes" : "categories");
    if (count < std::ssize(found.all)) {
      text = fmt::format("the {} commonest in training, of {} categories", count, found.all.size());
    }
    text += ": " + list_of(encoding.categories, column == target_ ? 12 : 6);
  }
  if (missing > 0) text += fmt::format("; {} missing", missing);
  return column == target_ ? "target, " + text : text;
}

// A line for each column; in a wide table, one for each run of columns of plain numbers.
void EncodingFitter::describe(const Encoding& encoding) const {
  constexpr std::int64_t most_lines = 30;
  const auto is_plain = [&](std::int64_t column) {
    return table_.width() > most_lines && column < table_.width() && encoding.is_input(column) &&
           encoding.columns[column].kind == Kind::numbers &&
           values_.census(column).count(Spelling::missing) == 0;
  };
  const auto name = [&](std::int64_t column) {
    return shortened(encoding.columns[column].name, 61);
  };
  struct Entry {
    std::string numbers, names, reading;
  };
  std::vector<Entry> entries;
  std::size_t widest = 0;
  for (std::int64_t first = 0, last = 0; first < table_.width(); first = ++last) {
    while (is_plain(first) && is_plain(last + 1)) ++last;
    if (last == first) {
      entries.push_back(
          {std::to_string(first + 1), name(first), describe(first, encoding.columns[first])});
    } else {
      entries.push_back({fmt::format("{}-{}", first + 1, last + 1),
                         table_.names.empty() ? "" : name(first) + " to " + name(last),
                         "numbers, each standardised"});
    }
    widest = std::max(widest, entries.back().names.size());
  }
  for (const auto& [numbers, names, reading] : entries) {
    report_.notes.push_back(fmt::format("{:>5} {:<{}}  {}", numbers, names, widest, reading));
  }
}

}  // namespace reel::table
