// The kernels of linear algebra that run on every device. The others are in factorisations.h.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out[i, j] = a[i] b[j]. All contiguous.
struct Outer {
  Tensor out, a, b;
};
void run(const Cpu&, const Outer&);
void run(const Cuda&, const Outer&);

/// out = the L2 norm over the middle dimension.
struct Norm {
  Tensor out;  // outer * inner elements, dense
  Tensor in;   // [outer, count, inner], contiguous
};
void run(const Cpu&, const Norm&);
void run(const Cuda&, const Norm&);
std::int64_t workspace_bytes(const Cpu&, const Norm&);
std::int64_t workspace_bytes(const Cuda&, const Norm&);

/// Squares that can be summed in float64 without leaving its range.
template <class T>
struct Squares;

template <>
struct Squares<float> {
  static constexpr int terms = 1;
  using Sums = std::array<double, terms>;

  REEL_HOST_DEVICE static Sums of(double x) { return {x * x}; }
  REEL_HOST_DEVICE static float root(const Sums& sums) { return float(std::sqrt(sums[0])); }
};

/// Blue's method: small, middling and large numbers each have a sum at a scale of their own.
template <>
struct Squares<double> {
  static constexpr int terms = 3;
  using Sums = std::array<double, terms>;
  static constexpr double up = 0x1p600;
  static constexpr double down = 0x1p-600;

  REEL_HOST_DEVICE static Sums of(double x) {
    const double small = std::abs(x) < 0x1p-480 ? x : 0;
    const double large = std::abs(x) > 0x1p480 ? x : 0;
    const double middling = small + large == 0 ? x : 0;  // NaN is counted here
    return {(small * up) * (small * up), middling * middling, (large * down) * (large * down)};
  }
  REEL_HOST_DEVICE static double root(const Sums& sums) {
    if (sums[2] > 0) return std::sqrt(sums[2] + sums[1] * down * down) * up;
    return std::hypot(std::sqrt(sums[1]), std::sqrt(sums[0]) * down);
  }
};

/// Keeps the elements [i, j] with j - i from `lowest` to `highest`, and zeroes the others.
struct Band {
  Tensor out, in;                // [..., rows, columns], contiguous
  std::int64_t lowest, highest;  // from -rows to columns
};
void run(const Cpu&, const Band&);
void run(const Cuda&, const Band&);

}  // namespace reel::kernels
