#include "encoding.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "reel/core/fail.h"
#include "reel/data/input_range.h"
#include "reel/io/memory_budget.h"
#include "reel/io/text.h"

#include "dates.h"

namespace reel::table {
namespace {

// NaN stays NaN.
std::vector<float> standardise(const ColumnEncoding& encoding, const std::vector<double>& numbers,
                               const Table& table, std::int64_t column) {
  constexpr double farthest = 1e18;  // float32 still holds its square
  std::vector<float> result(numbers.size());
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    const double value = (numbers[row] - encoding.mean) / encoding.scale;
    if (std::abs(value) > farthest) {
      fail("{} has {}, which is too far from the training rows' mean of {:.6g}",
           table.place(row, column), numbers[row], encoding.mean);
    }
    result[row] = static_cast<float>(value);
  }
  return result;
}

// The codes that come from one column: `to[row * stride + i]`, which start as zeros.
struct Slots {
  float* to;
  std::int64_t stride;
};

void write_numbers(const ColumnEncoding& encoding, const Values& values, std::int64_t column,
                   Slots slots, DataReport& report) {
  const Table& table = values.table();
  const bool has_dates = encoding.kind == Kind::dates;
  const auto read = has_dates ? values.dates(column, encoding.day_first) : values.numbers(column);
  if (!read)
    fail("{}: the dates of {} fit two orders; pass --day-first yes or no", table.file,
         table.title(column));
  const std::vector<double>& raw = *read;
  const std::vector<float> numbers = standardise(encoding, raw, table, column);
  std::vector<std::int64_t> odd_rows;
  for (std::int64_t row = 0; row < std::ssize(numbers); ++row) {
    float* to = slots.to + row * slots.stride;
    if (std::isnan(numbers[row])) {
      if (encoding.marks_missing) to[1] = 1;
      if (!encoding.marks_missing || !is_missing_number(table.columns[column][row]))
        odd_rows.push_back(row);
      continue;
    }
    *to = numbers[row];
    if (has_dates) std::ranges::copy(cycles_of(raw[row]), to + 1 + int(encoding.marks_missing));
  }
  if (odd_rows.empty()) return;
  const std::string_view cell = table.columns[column][odd_rows.front()];
  report.warnings.push_back(
      fmt::format("{} has {}; the mean stands in, for {}", table.place(odd_rows.front(), column),
                  is_missing_number(cell) ? "no value, which no training row lacked"
                                          : quote(cell) + ", which is no date",
                  count_of(std::ssize(odd_rows), "row")));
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
      slots.to[row * slots.stride] = float(index + 1);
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
  if (kind == Kind::dates) return 1 + int(marks_missing) + std::ssize(Cycles());
  return kind == Kind::numbers ? 1 + int(marks_missing) : std::ssize(categories);
}

std::vector<std::int64_t> Encoding::widths() const {
  std::vector<std::int64_t> all;
  for (std::int64_t i = 0; i < std::ssize(columns); ++i) {
    if (is_input(i)) all.insert(all.end(), columns[i].codes(), std::ssize(columns[i].categories));
  }
  return all;
}

std::vector<std::string> Encoding::names() const {
  std::vector<std::string> all;
  all.reserve(columns.size());
  for (const ColumnEncoding& column : columns) all.push_back(column.name);
  if (std::ranges::all_of(all, &std::string::empty)) all.clear();
  return all;
}

std::vector<std::int64_t> match(const Categories& found, const std::vector<std::string>& known) {
  std::vector<std::int64_t> indices(found.all.size(), std::ssize(known));
  const auto same = [](std::string_view text) { return std::string(text); };
  for (const auto key : {loose_key, category_key, +same}) {  // the closest match comes last
    std::unordered_map<std::string, std::int64_t> index_of;
    for (std::int64_t i = 0; i < std::ssize(known); ++i) index_of[key(known[i])] = i;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const auto entry = index_of.find(key(found.all[i].name));
      if (entry != index_of.end()) indices[i] = entry->second;
    }
  }
  return indices;
}

Tensor encode_inputs(const Encoding& encoding, const Values& values, const Places& places,
                     DataReport& report) {
  const Shape shape{values.table().rows(), std::ssize(encoding.widths())};
  expect_room(shape.numel() * size_of(DType::float32),
              fmt::format("{}: the table, with {} inputs a row,", values.table().file, shape[1]),
              "--ignore columns, or use fewer rows");
  const Tensor x = Tensor::empty(shape);
  std::fill_n(x.data<float>(), x.numel(), 0.0F);
  Slots slots{x.data<float>(), x.size(1)};
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (!encoding.is_input(i)) continue;
    const ColumnEncoding& column = encoding.columns[i];
    const auto write = column.kind == Kind::categories ? write_categories : write_numbers;
    write(column, values, places[i], slots, report);
    slots.to += column.codes();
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
  std::ranges::transform(ranges, encoding.widths(), bounds.begin(),
                         [](Range range, std::int64_t categories) {
                           return categories > 0 ? Range{0, float(categories)} : bounds_of(range);
                         });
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
    const std::int64_t at = std::exchange(slot, slot + column.codes());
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
    return Tensor::from(standardise(target, values.numbers(column), values.table(), column),
                        {-1, 1});
  Categories found = values.categories(column);
  const std::vector<std::int64_t> indices = match(found, target.categories);
  for (std::int64_t& index : found.of_row) {
    if (index >= 0) index = indices[index];
  }
  return Tensor::from(found.of_row);
}

}  // namespace reel::table
