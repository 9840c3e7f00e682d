// For kernels that work along the rows of a contiguous matrix.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "reel/kernels/launch.h"
#include "reel/kernels/math.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {

/// Calls `body(row, offset of the row)`, vectorised.
template <class Body>
void for_each_row(const Cpu& cpu, std::int64_t rows, std::int64_t length, const Body& body) {
  parallel_ranges(cpu.threads, rows, length, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for (std::int64_t row = begin; row < end; ++row) body(row, row * length);
    });
  });
}

/// May pass over a NaN, which reaches a softmax through the exponentials all the same.
template <class T>
T largest(const T* x, std::int64_t count) {
  return fold(
      count, -std::numeric_limits<T>::infinity(), [=](std::int64_t i) { return x[i]; },
      [](T a, T b) { return a > b ? a : b; });
}

/// softmax(x)[i] is exp(x[i] - top) / total.
template <class T>
struct SoftmaxScale {
  T top;
  double total;

  /// log_softmax(x), as a function of the place in the row.
  auto log_probabilities(const T* x) const {
    return [x, top = top, log_total = static_cast<T>(std::log(total))](std::int64_t i) {
      return (x[i] - top) - log_total;
    };
  }
};

/// Writes exp(x - top) to `out`, unless that is null.
template <class T>
SoftmaxScale<T> scale_of_long_row(const T* x, std::int64_t length, T* out) {
  const T top = largest(x, length);
  if (out == nullptr) {
    return {top, sum_of(length, [=](std::int64_t i) { return math::exp(x[i] - top); })};
  }
  REEL_INDEPENDENT
  for (std::int64_t i = 0; i < length; ++i) out[i] = math::exp(x[i] - top);
  return {top, sum_of(length, [=](std::int64_t i) { return out[i]; })};
}

constexpr std::int64_t short_rows = 16;    // that go side by side, one in each lane
constexpr std::int64_t short_length = 48;  // below which they do

template <class T>
void scales_of_short_rows(const T* x, std::int64_t rows, std::int64_t length, T* out,
                          SoftmaxScale<T> (&scales)[short_rows]) {
  const auto each_lane = [](const auto& body) {
    REEL_AS_LOOP
    for (std::int64_t r = 0; r < short_rows; ++r) body(r);
  };
  T columns[short_length][short_rows];
  T top[short_rows];
  double total[short_rows] = {};
  for (std::int64_t r = 0; r < short_rows; ++r) {
    const T* row = x + std::min(r, rows - 1) * length;
    REEL_AS_LOOP
    for (std::int64_t i = 0; i < length; ++i) columns[i][r] = row[i];
  }
  each_lane([&](std::int64_t r) { top[r] = -std::numeric_limits<T>::infinity(); });
  for (std::int64_t i = 0; i < length; ++i) {
    each_lane([&](std::int64_t r) { top[r] = top[r] > columns[i][r] ? top[r] : columns[i][r]; });
  }
  for (std::int64_t i = 0; i < length; ++i) {
    each_lane([&](std::int64_t r) { columns[i][r] = math::exp(columns[i][r] - top[r]); });
    each_lane([&](std::int64_t r) { total[r] += columns[i][r]; });
  }
  for (std::int64_t r = 0; r < rows; ++r) {
    scales[r] = {top[r], total[r]};
    if (out == nullptr) continue;
    REEL_AS_LOOP
    for (std::int64_t i = 0; i < length; ++i) {
      out[r * length + i] = columns[i][r];
    }
  }
}

/// Calls `body(row, its SoftmaxScale)`, vectorised. Unless `out` is null, the row of `out` holds
/// exp(x - top) by then.
template <class T, class Body>
void for_each_softmax(const Cpu& cpu, const T* x, std::int64_t rows, std::int64_t length, T* out,
                      const Body& body) {
  const std::int64_t group = length < short_length ? short_rows : 1;
  for_each_row(cpu, ceil_div(rows, group), group * length, [=](std::int64_t i, std::int64_t at) {
    const std::int64_t count = std::min(group, rows - i * group);
    SoftmaxScale<T> scales[short_rows];
    if (group == 1) {
      scales[0] = scale_of_long_row(x + at, length, out ? out + at : nullptr);
    } else {
      scales_of_short_rows(x + at, count, length, out ? out + at : nullptr, scales);
    }
    for (std::int64_t r = 0; r < count; ++r) body(i * group + r, scales[r]);
  });
}

}  // namespace reel::kernels::cpu
