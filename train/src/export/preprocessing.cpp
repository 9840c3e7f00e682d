#include "export/preprocessing.h"

#include <numbers>

#include "reel/autograd/ops.h"
#include "reel/data/input_columns.h"
#include "reel/data/input_range.h"
#include "reel/data/open_table.h"
#include "reel/data/sample_keys.h"
#include "reel/kernels/random_tensors.h"
#include "reel/kernels/tensors.h"

namespace reel::onnx {
namespace {

// For x above -2^24. Ops that give integers cut the fraction off.
Var floor_of(const Var& x) { return cast(cast(x + 0x1p24, DType::int64), DType::float64) - 0x1p24; }

// By the Gregorian calendar's eras of 400 years, each year of which begins in March.
Var day_of_month(const Var& day) {
  const Var since_year_0 = day + 719'468;
  const Var of_era = since_year_0 - 146'097 * floor_of(since_year_0 / 146'097);
  const Var year = floor_of(
      (of_era - floor_of(of_era / 1460) + floor_of(of_era / 36'524) - floor_of(of_era / 146'096)) /
      365);
  const Var of_year = of_era - (365 * year + floor_of(year / 4) - floor_of(year / 100));
  return of_year - floor_of((153 * floor_of((5 * of_year + 2) / 153) + 2) / 5) + 1;
}

// As table::cycles_of.
Vars date_cycles(const Var& days) {
  const Var day = floor_of(days);
  Vars cycles;
  for (const Var& turns : {day / 365.2425, day_of_month(day) / 31, day / 7, days}) {
    const Var angle = cast((turns - floor_of(turns)) * (2 * std::numbers::pi), DType::float32);
    for (const Var& wave : {sin(angle), cos(angle)})
      cycles.push_back(floor_of(cast(wave, DType::float64) * 4096 + 0.5) / 4096);
  }
  return cycles;
}

// [N] to [N, inputs].
Var encode(const table::InputColumn& column, const Var& raw) {
  if (column.categories > 0) {
    return cast(unsqueeze(raw, 1) == Var(arange(column.categories, raw.device())), DType::float32);
  }
  const Var is_known = raw == raw;  // NOLINT(misc-redundant-expression): NaN is not
  const Var number = cast(where(is_known, raw, 0.0), DType::float64);
  Vars codes{(number - column.mean) / column.scale};
  if (column.is_date) std::ranges::copy(date_cycles(number), std::back_inserter(codes));
  for (Var& code : codes) code = where(is_known, cast(code, DType::float32), 0.0);
  if (column.marks_missing) codes.insert(codes.begin() + 1, cast(~is_known, DType::float32));
  for (std::size_t i = 0; i < column.bounds.size(); ++i)
    codes[i] = clamp(codes[i], column.bounds[i].low, column.bounds[i].high);
  return stack(codes, 1);
}

template <class Make>
std::array<Tensor, 3> examples_by(const Make& make) {
  return {make(traced_rows[0]), make(traced_rows[1]), make(traced_rows[2])};
}

Shape batch_of(std::int64_t rows, Shape sample) {
  sample.insert(0, rows);
  return sample;
}

Function of_table(const ModelInfo& info, Device device) {
  const std::vector<table::InputColumn> columns = table::input_columns(info.preprocessing);
  Function function{[columns, input = info.description.input](const Vars& raw) {
    Vars parts;
    for (std::size_t i = 0; i < columns.size(); ++i) parts.push_back(encode(columns[i], raw[i]));
    return Vars{reshape(cat(parts, 1), batch_of(-1, input))};
  }};
  for (const table::InputColumn& column : columns) {
    const auto example = [&](std::int64_t rows) {
      const RandomStream stream(rows);
      return column.categories > 0 ? randint({rows}, 0, column.categories, stream, device)
                                   : uniform({rows}, 0, 1, stream).to(device);
    };
    function.inputs.push_back({column.name, examples_by(example), column.spellings,
                               column.is_date ? "days since 1970-01-01" : ""});
  }
  return function;
}

Function of_arrays(const ModelInfo& info, Device device) {
  const Preprocessing& stored = info.preprocessing;
  const Shape input = info.description.input;
  const Shape read = stored_shape(stored, input);
  const std::string layout =
      stored.contains(layout_key) && read.size() == 3 ? stored.at(layout_key) : "";
  Shape sample = read;
  if (layout == "HWC") sample = {read[1], read[2], read[0]};
  if (layout == "HW") sample = {read[1], read[2]};
  std::vector<float> lows;
  std::vector<float> highs;
  for (const Range range :
       has_plain_numbers(stored) ? stored_ranges(stored) : std::vector<Range>()) {
    lows.push_back(bounds_of(range).low);
    highs.push_back(bounds_of(range).high);
  }
  const auto call = [=](const Vars& raw) {
    Var x = raw[0];
    if (!lows.empty()) {
      const Shape each = lows.size() == 1 ? Shape() : sample;
      x = minimum(maximum(x, Tensor::from(lows, each).to(device)),
                  Tensor::from(highs, each).to(device));
    }
    if (layout == "HWC") x = permute(x, {0, 3, 1, 2});
    return Vars{sample == input && layout.empty() ? x : reshape(x, batch_of(-1, input))};
  };
  // Whole numbers pass for tokens too.
  const auto example = [&](std::int64_t rows) {
    return cast(randint(batch_of(rows, sample), 0, 2, RandomStream(rows), device), DType::float32);
  };
  return {call, {{"x", examples_by(example)}}};
}

}  // namespace

Function preprocessing_of(const ModelInfo& info, Device device) {
  return info.preprocessing.contains(table::preprocessing_key) ? of_table(info, device)
                                                               : of_arrays(info, device);
}

}  // namespace reel::onnx
