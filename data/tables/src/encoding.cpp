#include "encoding.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "reel/core/fail.h"
#include "reel/data/input_range.h"
#include "reel/io/memory_budget.h"
#include "reel/io/text.h"

namespace reel::table {
namespace {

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

void bound_inputs(const Tensor& x, std::span<const Range> ranges, const Encoding& encoding,
                  const Table& table, const Places& places, DataReport& report) {
  if (ranges.empty()) return;
  const std::int64_t width = x.size(1);
  if (std::ssize(ranges) != width) {
    fail("damaged preprocessing: {} ranges for {} inputs", ranges.size(), width);
  }
  std::vector<Range> bounds(width);
  std::ranges::transform(ranges, bounds.begin(), bounds_of);
  std::vector<std::int64_t> counts(width);
  std::vector<std::int64_t> first_rows(width);
  auto* value = x.data<float>();
  for (std::int64_t row = 0; row < x.size(0); ++row) {
    for (std::int64_t i = 0; i < width; ++i, ++value) {
      if (*value >= bounds[i].low && *value <= bounds[i].high) continue;
      *value = std::clamp(*value, bounds[i].low, bounds[i].high);
      if (counts[i]++ == 0) first_rows[i] = row;
    }
  }

  constexpr std::int64_t most_named = 8;
  std::int64_t far_columns = 0;
  for (std::int64_t i = 0, slot = 0; i < std::ssize(places); ++i) {
    if (!encoding.is_input(i)) continue;
    const ColumnEncoding& column = encoding.columns[i];
    const std::int64_t at = std::exchange(slot, slot + column.inputs());
    if (column.kind != Kind::numbers || counts[at] == 0 || ++far_columns > most_named) continue;
    const auto raw = [&](float input) {  // without float32's noise around 0
      const double number = column.mean + column.scale * input;
      return std::abs(number) < 1e-6 * std::abs(column.mean) ? 0 : number;
    };
    const auto [low, high] = ranges[at];
    report.warnings.push_back(fmt::format(
        "{} has {}, {}, in {}", table.place(first_rows[at], places[i]),
        quote(table.columns[places[i]][first_rows[at]]),
        low == high ? fmt::format("but was always {:.5g} in training; it is left out", raw(low))
                    : fmt::format("far outside the training rows' {:.5g} to {:.5g}; check its "
                                  "units. Such values are clamped",
                                  raw(low), raw(high)),
        count_of(counts[at], "row")));
  }
  if (far_columns > most_named) {
    report.warnings.push_back(fmt::format("{}: so are values in {}", table.file,
                                          count_of(far_columns - most_named, "more column")));
  }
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
