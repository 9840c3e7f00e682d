// Scalar functions for formulas. On the CPU the float32 ones are free of calls and branches, so
// that a loop over them vectorises. A GPU has its own.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "reel/core/host_device.h"

namespace reel::math {

using std::abs;
using std::sqrt;

REEL_HOST_DEVICE inline double exp(double x) { return std::exp(x); }

/// Within 2 ulp.
REEL_HOST_DEVICE inline float exp(float x) {
#ifdef __CUDA_ARCH__
  return expf(x);
#else
  x = x < -104.0F ? -104.0F : x;  // the result is 0 or infinite past these; NaN passes through
  x = x > 89.0F ? 89.0F : x;

  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  constexpr float rounder = 0x1.8p23F;
  constexpr float ln2_high =
      0x1.62e4p-1F;  // NOLINT(modernize-use-std-numbers): n times it is exact
  constexpr float ln2_low = 0x1.7f7d1cp-20F;
  const float shifted = x * std::numbers::log2e_v<float> + rounder;
  const float n = shifted - rounder;
  const float r = (x - n * ln2_high) - n * ln2_low;

  float series = 1.0F / 5040;
  series = series * r + 1.0F / 720;
  series = series * r + 1.0F / 120;
  series = series * r + 1.0F / 24;
  series = series * r + 1.0F / 6;
  series = series * r + 0.5F;
  series = series * r + 1.0F;
  series = series * r + 1.0F;

  // 2^n as two factors, since n itself may be outside a float's exponents.
  const auto biased =
      std::bit_cast<std::uint32_t>(shifted) - std::bit_cast<std::uint32_t>(rounder) + 2 * 127;
  const std::uint32_t half = biased / 2;
  return series * std::bit_cast<float>(half << 23) * std::bit_cast<float>((biased - half) << 23);
#endif
}

REEL_HOST_DEVICE inline double log1p_unit(double u) { return std::log1p(u); }

/// log(1 + u) for u from 0 to 1, as the series of 2 atanh(u / (2 + u)).
REEL_HOST_DEVICE inline float log1p_unit(float u) {
  const float s = u / (2.0F + u);
  const float square = s * s;
  float series = 2.0F / 13;
  series = series * square + 2.0F / 11;
  series = series * square + 2.0F / 9;
  series = series * square + 2.0F / 7;
  series = series * square + 2.0F / 5;
  series = series * square + 2.0F / 3;
  series = series * square + 2.0F;
  return series * s;
}

template <class T>
REEL_HOST_DEVICE T sigmoid(T x) {
  return T(1) / (T(1) + exp(-x));
}

/// log(1 + e^x), without overflow.
template <class T>
REEL_HOST_DEVICE T softplus(T x) {
  return (x < T(0) ? T(0) : x) + log1p_unit(exp(-abs(x)));
}

/// Whether `candidate` replaces `best` in a maximum: NaN wins, and the first of equals stays.
template <class T>
REEL_HOST_DEVICE bool beats(T candidate, T best) {
  return (best == best) & !(candidate <= best);  // NOLINT(misc-redundant-expression): not NaN
}

}  // namespace reel::math
