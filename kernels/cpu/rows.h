// For kernels that work along the rows of a contiguous matrix.
#pragma once

#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>

#include "reel/kernels/launch.h"
#include "reel/kernels/math.h"

#include "cpu/parallel.h"
#include "cpu/vectorized.h"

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

/// Writes exp(x - top), which is in proportion to softmax(x), and returns the sum.
template <class T>
double exponentials(const T* x, std::int64_t count, T top, T* out) {
  REEL_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) out[i] = math::exp(x[i] - top);
  return sum_of(count, [=](std::int64_t i) { return out[i]; });
}

template <class T>
double exponentials(const T* x, std::int64_t count, T* out) {
  return exponentials(x, count, largest(x, count), out);
}

/// log_softmax(x), as a function of the place in the row.
template <class T>
auto log_probabilities(const T* x, std::int64_t count) {
  const T top = largest(x, count);
  T short_row[16];  // a sum takes so few terms one by one, but a loop that stores them vectorises
  const double total = count < std::ssize(short_row)
                           ? exponentials(x, count, top, short_row)
                           : sum_of(count, [=](std::int64_t i) { return math::exp(x[i] - top); });
  const auto log_total = static_cast<T>(std::log(total));
  return [=](std::int64_t i) { return (x[i] - top) - log_total; };
}

}  // namespace reel::kernels::cpu
