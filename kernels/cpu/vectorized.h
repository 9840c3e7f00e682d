// Reductions for use inside vectorized(). Code that needs registers laid out by hand (such as
// tiles-inl.h) is written in Highway itself.
#pragma once

#include "reel/kernels/cpu.h"

/// Goes before a short loop, which would else be unrolled before the vectoriser sees it.
#ifdef __clang__
#define REEL_AS_LOOP
#else
#define REEL_AS_LOOP _Pragma("GCC unroll 1")
#endif

namespace reel::kernels::cpu {

/// Folds term(0) ... term(count - 1) through sixteen interleaved partial results. That fixes the
/// order for every instruction set, and lets the compiler keep them in vectors.
template <class T, class Term, class Combine>
T fold(std::int64_t count, T identity, const Term& term, const Combine& combine) {
  constexpr int lanes = 16;
  T partial[lanes];
  for (T& value : partial) value = identity;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    REEL_AS_LOOP
    for (int lane = 0; lane < lanes; ++lane) partial[lane] = combine(partial[lane], term(i + lane));
  }
  T result = identity;
  for (; i < count; ++i) result = combine(result, term(i));
  if (count < lanes) return result;
  _Pragma("GCC unroll 4") for (int half = lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane)
      partial[lane] = combine(partial[lane], partial[lane + half]);
  }
  return combine(result, partial[0]);
}

/// The sum of term(0) ... term(count - 1), in float64.
template <class Term>
double sum_of(std::int64_t count, const Term& term) {
  return fold(count, 0.0, term, [](double a, double b) { return a + b; });
}

}  // namespace reel::kernels::cpu
