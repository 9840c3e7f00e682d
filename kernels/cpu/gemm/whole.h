#pragma once

#include <cstdint>

#include "reel/kernels/activation.h"

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// One matrix of a Gemm: c = activation(a b + bias), or c += a b.
template <class T>
struct WholeGemm {
  Matrix<T> c;
  Matrix<const T> a, b;
  std::int64_t rows, columns, depth;
  bool accumulate;
  const T* bias;  // along the runs of c in memory; may be null
  Activation activation;

  /// The same product, as c' = b' a'.
  WholeGemm transposed() const {
    return {c.transposed(), b.transposed(), a.transposed(), columns,   rows,
            depth,          accumulate,     bias,           activation};
  }

  /// Finishes the block of c at (row, column) from its sums, which are row-major. For a
  /// column-major c, `scratch` is aligned to 64 bytes and holds block_columns * sum_columns
  /// elements.
  void store(std::int64_t row, std::int64_t column, Matrix<const T> sums, std::int64_t sum_rows,
             std::int64_t sum_columns, T* scratch) const;
};

}  // namespace reel::kernels::cpu
