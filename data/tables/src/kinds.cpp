#include "kinds.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reel/core/fail.h"
#include "reel/io/text.h"

#include "dates.h"

namespace reel::table {
namespace {

// So many different values are categories, even if most of them are numbers: 0, 1, 2, "3+".
constexpr std::int64_t few_values = 10;
// So many whole numbers in a target are classes.
constexpr std::int64_t few_classes = 20;

std::int64_t filled_cells(const Categories& categories) {
  return std::ranges::count_if(categories.of_row, [](std::int64_t index) { return index >= 0; });
}

template <class Test>
bool holds_for_most(const Categories& categories, const Test& test) {
  std::int64_t cells = 0;
  for (const Category& category : categories.all) cells += test(category.name) ? category.count : 0;
  return 2 * cells > filled_cells(categories);
}

// As with names, identifiers and free text: too few rows share a value to learn from it.
bool hardly_repeats(std::int64_t different, std::int64_t cells) {
  return different == cells ? cells >= 8 : 2 * different > cells && different > few_classes;
}

// How often each value occurs; nothing if there is a fraction.
std::map<double, std::int64_t> count_whole_numbers(const std::vector<double>& numbers) {
  if (std::ranges::any_of(numbers, [](double value) { return value > std::floor(value); }))
    return {};
  std::map<double, std::int64_t> counts;
  for (const double value : numbers) {
    if (!std::isnan(value)) ++counts[value];
  }
  return counts;
}

// "id", "Index", "customer_id", "PassengerId", or the blank above a data frame's index.
bool is_named_as_identifier(const Table& table, std::int64_t column) {
  if (table.names.empty()) return false;
  const std::string& name = table.names[column];
  const std::string lower = lower_case(name);
  const std::string key = name_key(name);
  constexpr std::string_view keys[] = {"id",  "index",  "idx",       "no",       "nr",
                                       "row", "rownum", "rownumber", "rownames", "unnamed0"};
  return (key.empty() && column == 0) || std::ranges::count(keys, key) > 0 ||
         lower.ends_with("_id") || lower.ends_with(" id") || lower.ends_with(".id") ||
         lower.starts_with("id_") || name.ends_with("Id") ||
         (name.ends_with("ID") && name[name.size() - 3] >= 'a');
}

// Such a column's numbers may be a spreadsheet's days, seconds since 1970, or 20240131.
bool is_named_as_date(const Table& table, std::int64_t column) {
  const std::string name = table.names.empty() ? "" : lower_case(table.names[column]);
  return name == "date" || name == "datetime" || name == "timestamp" || name.ends_with("_date") ||
         name.ends_with(" date");
}

// A few words among numbers are marks or slips. Many different ones with digits make them all
// codes.
void refuse_stray_word(const Values& values, std::int64_t column, const Categories& categories) {
  const Census& census = values.census(column);
  std::int64_t words = 0;
  bool has_rare_word = false;
  for (const Category& each : categories.all) {
    if (spelling_of(each.name) != Spelling::word) continue;
    ++words;
    has_rare_word = has_rare_word || each.count < 5 || 20 * each.count < census.numbers();
  }
  const std::int64_t numbers = std::ssize(categories.all) - words;
  if (census.numbers() < census.words() && (4 * numbers <= words || numbers <= few_values)) return;
  if (numbers + words <= few_values && !has_rare_word) return;
  if (numbers <= few_values && words >= std::max<std::int64_t>(numbers, 2)) return;  // 0, 1-9, 10+
  const auto is_code = [](const Category& each) {
    return std::isalpha(static_cast<unsigned char>(each.name.front())) != 0 &&
           each.name.find_first_of("0123456789") != std::string::npos;
  };
  if (2 * std::ranges::count_if(categories.all, is_code) > std::max(words, few_values)) return;

  const Table& table = values.table();
  const std::int64_t row = census.first(Spelling::word);
  fail(
      "{0} has {1} among its numbers; correct it, or pass --missing {1}, --categorical {2} or "
      "--ignore {2}",
      table.place(row, column), quote(table.columns[column][row]), table.argument(column));
}

// Measurements share a few units, whereas identifiers end in all sorts of letters.
void refuse_units(const Table& table, std::int64_t column, const Categories& categories) {
  std::map<std::string_view, std::int64_t> units;
  for (const Category& each : categories.all) units[unit_of(each.name)] += each.count;
  const auto is_measured = [&, cells = filled_cells(categories)](std::string_view cell) {
    return !unit_of(cell).empty() && 5 * units[unit_of(cell)] > cells;
  };
  if (std::ssize(categories.all) <= few_values || !holds_for_most(categories, is_measured)) return;
  const auto& example = *std::ranges::find_if(categories.all, is_measured, &Category::name);
  fail(
      "{0} has numbers with units, such as {1}; remove the units, or pass --categorical {2} or "
      "--ignore {2}",
      table.place(example.first_row, column), quote(example.name), table.argument(column));
}

Verdict judge_dates(const Values& values, std::int64_t column) {
  if (values.version() == 1) return {Kind::unused, "dates or times", true};
  if (values.dates(column)) return {Kind::dates};
  return {Kind::unused, "dates that may start with the day or the month", true,
          "--day-first yes or no"};
}

Verdict judge_words(const Values& values, std::int64_t column) {
  const Categories categories = values.categories(column);
  const auto is_date = [](std::string_view cell) {
    return parse_date(cell, true) || parse_date(cell, false);
  };
  if (holds_for_most(categories, is_date)) return judge_dates(values, column);
  if (!is_named_as_identifier(values.table(), column)) {
    if (values.census(column).numbers() > 0) refuse_stray_word(values, column, categories);
    refuse_units(values.table(), column, categories);
  }
  const std::int64_t cells = filled_cells(categories);
  if (!hardly_repeats(std::ssize(categories.all), cells)) return {Kind::categories};
  return {Kind::unused,
          fmt::format("identifiers or free text ({} different values in {} rows)",
                      categories.all.size(), cells),
          true};
}

// Whole numbers are classes if they are few, are called so, or count from 0 or 1 and are all
// common.
bool are_classes(const Values& values, std::int64_t column) {
  const std::map<double, std::int64_t> counts = count_whole_numbers(values.numbers(column));
  const std::int64_t different = std::ssize(counts);
  const std::int64_t cells = values.census(column).numbers();
  if (different == 0 || (different > 2 && 2 * different > cells)) return false;
  const std::vector<std::string>& names = values.table().names;
  const std::string key = names.empty() ? "" : name_key(names[column]);
  if (different <= few_classes || key == "class" || key == "label") return true;

  const double lowest = counts.begin()->first;
  const auto is_common = [&](const auto& entry) {
    return entry.second >= 5 && 3 * entry.second * different >= cells;
  };
  return (lowest == 0 || lowest == 1) && counts.rbegin()->first == lowest + different - 1 &&
         std::ranges::all_of(counts, is_common);
}

}  // namespace

Verdict judge_input(const Values& values, std::int64_t column, DataReport& report) {
  const Census& census = values.census(column);
  const Table& table = values.table();
  if (census.words() > 0) return judge_words(values, column);
  if (census.numbers() == 0) return {Kind::unused, "no values"};

  const bool is_named = is_named_as_identifier(table, column);
  if (is_named) {
    const std::int64_t different = std::ssize(count_whole_numbers(values.numbers(column)));
    if (2 * different > census.numbers()) return {Kind::unused, "identifiers", true};
    if (different == 0) return {Kind::numbers};
    report.warnings.push_back(
        fmt::format("{0} is used as a number; if it holds identifiers, pass --categorical {1} or "
                    "--ignore {1}",
                    table.title(column), table.argument(column)));
  } else if (is_named_as_date(table, column)) {
    report.warnings.push_back(fmt::format(
        "{} is used as a number; unless the date is meant as an input, pass --ignore {}",
        table.title(column), table.argument(column)));
  }
  return {Kind::numbers};
}

Kind judge_target(const Values& values, std::int64_t column, std::optional<Task> task) {
  const Census& census = values.census(column);
  const Table& table = values.table();
  if (census.words() > 0 && task == Task::regression) {
    const std::int64_t row = census.first(Spelling::word);
    fail("{} has {}, but regression needs numbers; see --target and --missing",
         table.place(row, column), quote(table.columns[column][row]));
  }
  if (census.words() == 0 && census.numbers() > 0) {
    const bool classes = task ? task == Task::classification : are_classes(values, column);
    return classes ? Kind::categories : Kind::numbers;
  }
  Verdict verdict =
      census.words() > 0 ? judge_words(values, column) : Verdict{Kind::unused, "no values"};
  if (verdict.kind == Kind::dates) verdict = {Kind::unused, "dates or times", true};
  if (verdict.kind == Kind::unused && !(verdict.is_guess && task == Task::classification)) {
    fail("{}: the target, {}, holds {}; choose another with --target{}", table.file,
         table.title(column), verdict.reason,
         verdict.is_guess ? ", or pass --task classification" : "");
  }
  return Kind::categories;
}

}  // namespace reel::table
