#pragma once

#include <cstdint>

#include "reel/kernels/activation.h"
#include "reel/kernels/cpu.h"

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// The rows of a that are packed together: a whole number of bands, and room for a batch of 256.
constexpr std::int64_t block_rows = 44 * band_rows;
/// The columns of b that are packed together: a whole number of panels on every instruction set.
/// A shallower block is wider by as much.
constexpr std::int64_t block_columns = 64;
constexpr std::int64_t block_depth = 384;

/// A matrix product on one thread, blocked for the caches: c = a b, or c += a b.
template <class T>
struct BlockedGemm {
  T* c;
  std::int64_t c_stride;
  Matrix<const T> a, b;
  std::int64_t rows, columns, depth;
  bool accumulate = false;
  const T* bias = nullptr;                // added to each row
  std::int64_t most_depth = block_depth;  // of a block; the result's bits depend on it

  /// Enough for any product up to these sizes.
  static std::int64_t scratch_elements(std::int64_t rows, std::int64_t columns, std::int64_t depth);
  void run(T* scratch) const;
};

/// Adds the bias, which may be null, to each row and applies the activation.
template <class T>
void finish_rows(T* c, std::int64_t c_stride, std::int64_t rows, std::int64_t columns,
                 const T* bias, Activation activation);

/// Zeroes the elements from `begin` to `end` wherever `mask`, unless that is null, is zero.
template <class T>
void apply_mask(T* values, const T* mask, std::int64_t begin, std::int64_t end) {
  if (mask == nullptr) return;
  vectorized([=] {
    REEL_INDEPENDENT
    for (std::int64_t i = begin; i < end; ++i) {
      const T value = values[i];
      values[i] = mask[i] == 0 ? T(0) : value;
    }
  });
}

}  // namespace reel::kernels::cpu
