// Plain scalar loops, compiled once for each instruction set and chosen as Highway chooses. This
// is how one formula serves both SIMD and CUDA. Code that needs registers laid out by hand
// (panels.cpp, winograd_transforms.cpp) is written in Highway itself.
#pragma once

#include <cstdint>

/// Goes before a loop whose iterations do not depend on each other.
#ifdef __clang__
#define REEL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define REEL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace reel::kernels::cpu {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
InstructionSet instruction_set();

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(Body body) {
  body();
}

template <class Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma")]] void with_avx512(
    Body body) {
  body();
}
#endif

/// Runs `body`, and all that it calls inline, with the widest vectors that the processor has.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  const InstructionSet set = instruction_set();
  if (set == InstructionSet::avx512) return with_avx512(body);
  if (set == InstructionSet::avx2) return with_avx2(body);
#endif
  body();
}

/// Folds term(0) ... term(count - 1) through sixteen interleaved partial results. That fixes the
/// order for every instruction set, and lets the compiler keep them in vectors.
template <class T, class Term, class Combine>
T fold(std::int64_t count, T identity, const Term& term, const Combine& combine) {
  constexpr int lanes = 16;
  T partial[lanes];
  for (T& value : partial) value = identity;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    _Pragma("GCC unroll 1")  // or the loop is gone before the vectoriser sees it
        for (int lane = 0; lane < lanes; ++lane) partial[lane] =
            combine(partial[lane], term(i + lane));
  }
  T result = identity;
  for (; i < count; ++i) result = combine(result, term(i));
  if (count < lanes) return result;
  for (const T value : partial) result = combine(result, value);
  return result;
}

/// The sum of term(0) ... term(count - 1), in float64.
template <class Term>
double sum_of(std::int64_t count, const Term& term) {
  return fold(count, 0.0, term, [](double a, double b) { return a + b; });
}

}  // namespace reel::kernels::cpu
