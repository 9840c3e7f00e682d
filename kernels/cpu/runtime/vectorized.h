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

/// Folds term(0) ... term(count - 1) through `Lanes` interleaved partial results. That fixes the
/// order for every instruction set, and lets the compiler keep them in vectors.
template <int Lanes = 16, class T, class Term, class Combine>
T fold(std::int64_t count, T identity, const Term& term, const Combine& combine) {
  T partial[Lanes];
  for (T& value : partial) value = identity;
  std::int64_t i = 0;
  for (; i + Lanes <= count; i += Lanes) {
    REEL_AS_LOOP
    for (int lane = 0; lane < Lanes; ++lane) partial[lane] = combine(partial[lane], term(i + lane));
  }
  T result = identity;
  for (; i < count; ++i) result = combine(result, term(i));
  if (count < Lanes) return result;
  _Pragma("GCC unroll 6") for (int half = Lanes / 2; half > 0; half /= 2) {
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
