// Kernels along the rows of a contiguous matrix, of float32, float64 or int64.
#pragma once

#include <cstdint>
#include <type_traits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/launch.h"
#include "reel/kernels/math.h"

namespace reel::kernels {

/// The places of each row's elements in sorted order. Only the first `count` are meant.
struct Argsort {
  Tensor places;  // int64
  Tensor x;
  std::int64_t count;
  bool descending;
};
void run(const Cpu&, const Argsort&);
void run(const Cuda&, const Argsort&);

/// Running sums, from each row's start or from its end. Those of floats are carried in float64.
struct CumulativeSum {
  Tensor y, x;
  bool reverse;
};
void run(const Cpu&, const CumulativeSum&);
void run(const Cuda&, const CumulativeSum&);

/// Integers wrap around.
template <class T>
using RunningSum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

/// A strict order of the places in a row: NaN is the largest, and equals keep their order.
template <class T>
REEL_HOST_DEVICE bool precedes(const T* row, std::int64_t a, std::int64_t b, bool descending) {
  if (math::beats(row[a], row[b])) return descending;
  return math::beats(row[b], row[a]) ? !descending : a < b;
}

template <class Body>
void visit_ordered(DType dtype, const Body& body) {
  if (dtype == DType::int64) return body(std::int64_t{});
  visit_floating(dtype, body);
}

}  // namespace reel::kernels
