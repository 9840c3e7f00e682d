// Scalar functions for formulas. On the CPU the float32 ones, but for pow, are free of calls and
// branches, so that a loop over them vectorises. A GPU has its own.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "reel/core/host_device.h"

namespace reel::math {

using std::abs;
using std::pow;
using std::sqrt;

/// In float64 these are the standard library's.
REEL_HOST_DEVICE inline double exp(double x) { return std::exp(x); }
REEL_HOST_DEVICE inline double log(double x) { return std::log(x); }
REEL_HOST_DEVICE inline double sin(double x) { return std::sin(x); }
REEL_HOST_DEVICE inline double cos(double x) { return std::cos(x); }
REEL_HOST_DEVICE inline double tanh(double x) { return std::tanh(x); }
REEL_HOST_DEVICE inline double erfc(double x) { return std::erfc(x); }

/// Of any type of number.
template <class T>
REEL_HOST_DEVICE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression): unlike std::isnan, this vectorises
}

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

/// log(1 + u).
REEL_HOST_DEVICE inline double log1p_unit(double u) { return std::log1p(u); }

/// log(1 + u) for u from -1/2 to 1, as the series of 2 atanh(u / (2 + u)).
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

/// Within 3 ulp.
REEL_HOST_DEVICE inline float log(float x) {
#ifdef __CUDA_ARCH__
  return logf(x);
#else
  using Limits = std::numeric_limits<float>;
  const bool denormal = x < Limits::min();
  const auto bits = std::bit_cast<std::uint32_t>(denormal ? x * 0x1p23F : x);

  // x = 2^n m, with m from sqrt(1/2) to sqrt(2).
  constexpr auto lowest = std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2);
  const std::int32_t n = static_cast<std::int32_t>(bits - lowest) >> 23;
  const auto m = std::bit_cast<float>(bits - (static_cast<std::uint32_t>(n) << 23));
  const float exponent = static_cast<float>(n) - (denormal ? 23.0F : 0.0F);
  float result = exponent * std::numbers::ln2_v<float> + log1p_unit(m - 1.0F);

  result = x < Limits::infinity() ? result : x;
  result = x < 0.0F ? Limits::quiet_NaN() : result;
  return x == 0.0F ? -Limits::infinity() : result;
#endif
}

namespace detail {

/// sin(x + 2 pi turns). Whole turns go exactly, however large x is: 1 / (2 pi) comes in pieces of
/// 29 bits, whose products with a float fit a double.
inline float shifted_sin(float x, double turns) {
  const auto add = [&](double piece) {
    const double product = double(x) * piece;
    turns += product - std::nearbyint(product);
    turns -= std::nearbyint(turns);
  };
  add(0x1.45f306dp-3);
  add(0x1.9391054p-32);
  add(0x1.4fe13abp-61);
  add(0x1.d1f534dp-90);
  add(0x1.b81b6c5p-119);
  add(0x1.5993c40p-150);
  add(0x1.c820ff2p-177);
  const double mirrored = std::copysign(0.5, turns) - turns;
  const auto angle = float(2 * std::numbers::pi * (abs(turns) > 0.25 ? mirrored : turns));

  const float square = angle * angle;
  float series = 1.0F / 6227020800.0F;
  series = series * square - 1.0F / 39916800;
  series = series * square + 1.0F / 362880;
  series = series * square - 1.0F / 5040;
  series = series * square + 1.0F / 120;
  series = series * square - 1.0F / 6;
  return angle + angle * square * series;
}

}  // namespace detail

// Both within 3 ulp.
REEL_HOST_DEVICE inline float sin(float x) {
#ifdef __CUDA_ARCH__
  return sinf(x);
#else
  return detail::shifted_sin(x, 0);
#endif
}
REEL_HOST_DEVICE inline float cos(float x) {
#ifdef __CUDA_ARCH__
  return cosf(x);
#else
  return detail::shifted_sin(x, 0.25);
#endif
}

/// Within 3 ulp. Near zero, where 1 - e^(-2x) cancels, it is Lambert's continued fraction.
REEL_HOST_DEVICE inline float tanh(float x) {
#ifdef __CUDA_ARCH__
  return tanhf(x);
#else
  const float a = abs(x);
  const float square = x * x;
  const float decay = exp(-2.0F * a);
  const bool near_zero = a < 0.625F;
  const float above = near_zero ? a * square * (315.0F + 14.0F * square) : 2.0F * decay;
  const float below = near_zero ? 945.0F + square * (420.0F + 15.0F * square) : 1.0F + decay;
  return std::copysign((near_zero ? a : 1.0F) - above / below, x);
#endif
}

/// Within 1e-6 of its value up to x = 2, and 1e-5 in the far tail. The polynomial is a
/// least-squares fit of erfc(x) e^(x^2) / t.
REEL_HOST_DEVICE inline float erfc(float x) {
#ifdef __CUDA_ARCH__
  return erfcf(x);
#else
  const float t = 1.0F / (1.0F + 0.4F * abs(x));
  float series = 0.0421330747F;
  series = series * t - 0.144520411F;
  series = series * t + 0.0924860451F;
  series = series * t + 0.0784775803F;
  series = series * t + 0.0861275111F;
  series = series * t + 0.19076546F;
  series = series * t + 0.202535819F;
  series = series * t + 0.226355857F;
  series = series * t + 0.225639132F;
  const float tail = series * t * exp(-x * x);
  return x < 0.0F ? 2.0F - tail : tail;
#endif
}

/// 1 / (1 + exp(-x)).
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
  const bool ahead = !(candidate <= best);
  const bool settled = is_nan(best);
  return ahead & !settled;
}

}  // namespace reel::math
