#include "serial_numbers.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace reel::table {
namespace {

using Rows = std::vector<std::int64_t>;

constexpr std::int64_t fewest_rows = 20;
constexpr std::int64_t fewest_shuffled_rows = 100;

// The steps from row to row that go against the commoner direction.
std::int64_t turns(const std::vector<double>& numbers, const Rows& rows) {
  std::int64_t rises = 0;
  std::int64_t falls = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    rises += numbers[rows[i]] > numbers[rows[i - 1]];
    falls += numbers[rows[i]] < numbers[rows[i - 1]];
  }
  return std::min(rises, falls);
}

bool come_in_blocks(const Categories& classes, const Rows& rows) {
  std::int64_t changes = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    changes += classes.of_row[rows[i]] != classes.of_row[rows[i - 1]];
  }
  return changes <= 2 * std::ssize(classes.all) + std::ssize(rows) / 50;
}

}  // namespace

bool holds_serial_numbers(const Values& values, std::int64_t column, std::int64_t target,
                          Kind target_kind) {
  if (values.census(column).words() > 0) return false;
  const std::vector<Cells>& columns = values.table().columns;
  const double top = parse_number(columns[column][0], values.decimal(column)).value_or(0);
  if (top != std::floor(top)) return false;  // spares most columns the reading

  const std::vector<double> numbers = values.numbers(column);
  std::unordered_map<double, std::int64_t> row_of;
  Rows firsts;  // of each number
  std::int64_t repeats = 0;
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    if (std::isnan(numbers[row])) continue;
    if (numbers[row] != std::floor(numbers[row]) || 10 * repeats > std::ssize(numbers))
      return false;
    const std::int64_t first = row_of.try_emplace(numbers[row], row).first->second;
    if (first == row) firsts.push_back(row);
    repeats +=
        std::ranges::any_of(columns, [&](auto& cells) { return cells[row] != cells[first]; });
  }
  const std::int64_t count = std::ssize(firsts);
  if (count < fewest_rows) return false;

  // Measurements would share values about as often as people share birthdays.
  const auto [low, high] = std::ranges::minmax(firsts, {}, [&](auto row) { return numbers[row]; });
  const double range = numbers[high] - numbers[low];
  const double by_chance = double(count) * double(count) / (2 * range);
  if (double(repeats) > by_chance / 10) return false;
  if (count >= fewest_shuffled_rows && range < 1.25 * double(count)) return true;
  const std::int64_t out_of_order = turns(numbers, firsts);
  if (10 * out_of_order > count) return false;
  if (by_chance >= 10 && out_of_order == 0) return true;
  if (target_kind == Kind::categories) return come_in_blocks(values.categories(target), firsts);
  return out_of_order == 0 && turns(values.numbers(target), firsts) == 0;
}

}  // namespace reel::table
