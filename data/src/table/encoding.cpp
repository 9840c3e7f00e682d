#include "encoding.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "reel/core/fail.h"

#include "memory_budget.h"
#include "names.h"

namespace reel::table {
namespace {

// For each category of a table, its index among the `known`, or their number if it is new.
std::vector<std::int64_t> match(const Categories& found, const std::vector<std::string>& known) {
  std::unordered_map<std::string, std::int64_t> index_of;
  for (std::int64_t i = 0; i < std::ssize(known); ++i) index_of[category_key(known[i])] = i;
  std::vector<std::int64_t> indices;
  for (const Category& category : found.all) {
    const auto entry = index_of.find(category_key(category.name));
    indices.push_back(entry == index_of.end() ? std::ssize(known) : entry->second);
  }
  return indices;
}

// NaN stays NaN.
std::vector<float> standardise(const ColumnEncoding& encoding, const Values& values,
                               std::int64_t column) {
  constexpr double farthest = 1e18;  // float32 still holds its square
  const std::vector<double> numbers = values.numbers(column);
  std::vector<float> result(numbers.size());
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    const double value = (numbers[row] - encoding.mean) / encoding.scale;
    if (std::abs(value) > farthest) {
      fail("{} has {}, which is too far from the training rows' mean of {:.6g}",
           values.table().place(row, column), numbers[row], encoding.mean);
    }
    result[row] = static_cast<float>(value);
  }
  return result;
}

// The inputs that come from one column: `to[row * stride + i]`, which start as zeros.
struct Slots {
  float* to;
  std::int64_t stride;
};

void write_numbers(const ColumnEncoding& encoding, const Values& values, std::int64_t column,
                   Slots slots, DataReport& report) {
  const std::vector<float> numbers = standardise(encoding, values, column);
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    if (!std::isnan(numbers[row])) {
      slots.to[row * slots.stride] = numbers[row];
    } else if (encoding.marks_missing) {
      slots.to[row * slots.stride + 1] = 1;
    }
  }
  const Census& census = values.census(column);
  if (const std::int64_t missing = census.count(Spelling::missing);
      missing > 0 && !encoding.marks_missing) {
    report.warnings.push_back(fmt::format(
        "{} has no value, which no training row lacked; the mean stands in, for {}",
        values.table().place(census.first(Spelling::missing), column), count_of(missing, "row")));
  }
}

void write_categories(const ColumnEncoding& encoding, const Values& values, std::int64_t column,
                      Slots slots, DataReport& report) {
  const Categories found = values.categories(column);
  const std::vector<std::int64_t> indices = match(found, encoding.categories);
  std::vector<std::int64_t> strange_rows;
  for (std::int64_t row = 0; row < std::ssize(found.of_row); ++row) {
    if (found.of_row[row] < 0) continue;
    const std::int64_t index = indices[found.of_row[row]];
    if (index < encoding.inputs()) {
      slots.to[row * slots.stride + index] = 1;
    } else {
      strange_rows.push_back(row);
    }
  }
  if (strange_rows.empty()) return;
  const Table& table = values.table();
  report.warnings.push_back(fmt::format(
      "{} has {}, a category that the model does not know; such values count as missing, in {}",
      table.place(strange_rows.front(), column), quote(table.columns[column][strange_rows.front()]),
      count_of(std::ssize(strange_rows), "row")));
}

// Exact names first, so that "a" and "A" may both be columns. Repeated names pair up in order.
Places places_by_name(const Encoding& encoding, const Table& table) {
  Places places(encoding.columns.size(), -1);
  std::vector<bool> taken(table.width());
  for (const bool exactly : {true, false}) {
    const auto key = [&](const std::string& name) { return exactly ? name : name_key(name); };
    std::multimap<std::string, std::int64_t> untaken;
    for (std::int64_t column = 0; column < table.width(); ++column) {
      if (!taken[column]) untaken.emplace(key(table.names[column]), column);
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::string wanted = key(encoding.columns[i].name);
      const auto entry = untaken.lower_bound(wanted);
      if (places[i] >= 0 || entry == untaken.end() || entry->first != wanted) continue;
      places[i] = entry->second;
      taken[entry->second] = true;
      untaken.erase(entry);
    }
  }
  return places;
}

// The table has all columns, all but the target, or only the inputs.
Places places_by_position(const Encoding& encoding, const Table& table) {
  const std::int64_t all = std::ssize(encoding.columns);
  Places places(all, -1);
  std::int64_t next = 0;
  for (std::int64_t i = 0; i < all; ++i) {
    const bool is_present = table.width() == all || encoding.is_input(i) ||
                            (table.width() == all - 1 && i != encoding.target);
    if (is_present) places[i] = next++;
  }
  if (next != table.width()) {
    fail(
        "{} has {}, but the model was trained on {}, the target among them; without names in "
        "both tables, they must be the same ones in the same order",
        table.file, count_of(table.width(), "column"), all);
  }
  return places;
}

}  // namespace

std::int64_t ColumnEncoding::inputs() const {
  if (kind == Kind::numbers) return marks_missing ? 2 : 1;
  return std::ssize(categories);
}

std::int64_t Encoding::inputs() const {
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < std::ssize(columns); ++i) {
    if (is_input(i)) count += columns[i].inputs();
  }
  return count;
}

std::vector<std::string> Encoding::names() const {
  std::vector<std::string> all;
  all.reserve(columns.size());
  for (const ColumnEncoding& column : columns) all.push_back(column.name);
  if (std::ranges::all_of(all, &std::string::empty)) all.clear();
  return all;
}

Places find_places(const Encoding& encoding, const Table& table, DataReport& report) {
  const bool was_named = !encoding.names().empty();
  if (!was_named || table.names.empty()) {
    if (was_named || !table.names.empty()) {
      report.notes.emplace_back("columns are taken by position, since only one table names them");
    }
    return places_by_position(encoding, table);
  }

  const Places places = places_by_name(encoding, table);
  std::vector<std::string> absent;
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] < 0 && encoding.is_input(i)) absent.push_back(encoding.columns[i].name);
  }
  if (!absent.empty()) {
    fail("{} lacks {} that the model needs: {}; it has {}", table.file,
         count_of(std::ssize(absent), "column"), list_of(absent, 10), list_of(table.names, 10));
  }
  return places;
}

Tensor encode_inputs(const Encoding& encoding, const Values& values, const Places& places,
                     DataReport& report) {
  const Shape shape{values.table().rows(), encoding.inputs()};
  expect_room(shape.numel() * size_of(DType::float32),
              fmt::format("{}: the table, with {} inputs a row,", values.table().file, shape[1]),
              "--ignore columns of many categories, or use fewer rows");
  const Tensor x = Tensor::empty(shape);
  std::fill_n(x.data<float>(), x.numel(), 0.0F);
  Slots slots{x.data<float>(), x.size(1)};
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (!encoding.is_input(i)) continue;
    const ColumnEncoding& column = encoding.columns[i];
    const auto write = column.kind == Kind::numbers ? write_numbers : write_categories;
    write(column, values, places[i], slots, report);
    slots.to += column.inputs();
  }
  return x;
}

Tensor encode_target(const ColumnEncoding& target, const Values& values, std::int64_t column) {
  if (target.kind == Kind::numbers)
    return Tensor::from(standardise(target, values, column), {-1, 1});
  Categories found = values.categories(column);
  const std::vector<std::int64_t> indices = match(found, target.categories);
  for (std::int64_t& index : found.of_row) {
    if (index >= 0) index = indices[index];
  }
  return Tensor::from(found.of_row);
}

}  // namespace reel::table
