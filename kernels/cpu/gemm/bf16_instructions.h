// All that bf16 products ask of a processor. Rounding goes to the nearest, and to even at a tie.
// A denormal becomes zero, and a NaN stays one.
#pragma once

#include <cstdint>

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// `count` runs of `length` floats, which lie `stride` apart or at `offsets`.
struct Runs {
  const float* data;
  std::int64_t count, length, stride;
  const std::int64_t* offsets = nullptr;

  const float* operator[](std::int64_t run) const {
    return data + (offsets != nullptr ? offsets[run] : run * stride);
  }
};

struct Bf16Instructions {
  /// The real ones, or their emulation.
  static Bf16Instructions get();
  /// Null where the compiler cannot make them.
  static Bf16Instructions avx512();

  /// For runs along the depth. Each goes into one row of `to`, from the term `first` on, and a zero
  /// fills a last Pair.
  void (*round_along)(Runs from, Pair* to, std::int64_t to_stride, std::int64_t first);
  /// For runs across the depth. Each two make one row of `to`; a last one is paired with zeros.
  void (*round_across)(Runs from, Pair* to, std::int64_t to_stride);
  void (*multiply)(const PanelGemm<Pair>& product);
};

}  // namespace reel::kernels::cpu
