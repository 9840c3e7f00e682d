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
constexpr std::int64_t block_steps = 384;
/// Pairs take fewer steps, since the cache must also hold the floats that they are made from.
template <class P>
constexpr std::int64_t block_depth = is_rounded<P> ? 512 : block_steps;

/// A matrix product on one thread, blocked for the caches: c = a b, or c += a b.
template <class P>
struct BlockedGemm {
  using T = Scalar<P>;

  T* c;
  std::int64_t c_stride;
  Matrix<const T> a, b;
  std::int64_t rows, columns, depth;
  bool accumulate = false;
  const T* bias = nullptr;  // added to each row
  Activation activation = Activation::none;
  T* slope = nullptr;                        // laid out like c
  std::int64_t most_depth = block_depth<P>;  // of a block; the result's bits depend on it

  /// Enough for any product up to these sizes.
  static std::int64_t scratch_elements(std::int64_t rows, std::int64_t columns, std::int64_t depth);
  void run(P* scratch) const;
};

/// A block of a, as bands of rows that lie `band_stride` apart.
template <class P>
struct Bands {
  Matrix<const P> first;
  std::int64_t band_stride;

  Matrix<const P> from(std::int64_t row) const {
    return {first.data + row / band_rows * band_stride, first.row_stride, first.column_stride};
  }
};
/// `a` itself if a copy would not pay for so many columns. The room holds band_elements().
template <class P>
Bands<P> bands_of(Matrix<const Scalar<P>> a, std::int64_t rows, std::int64_t columns,
                  std::int64_t depth, P* room);
template <class P>
std::int64_t band_elements(std::int64_t rows, std::int64_t depth);

/// Adds the bias to each row and applies the activation. If that keeps_slope(), `slope` gets it,
/// laid out like c. Either pointer may be null.
template <class T>
void finish_rows(T* c, std::int64_t c_stride, std::int64_t rows, std::int64_t columns,
                 const T* bias, Activation activation, T* slope = nullptr);

/// Null stays null.
template <class T>
T* advanced(T* pointer, std::int64_t offset) {
  return pointer == nullptr ? nullptr : pointer + offset;
}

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
