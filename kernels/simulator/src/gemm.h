#pragma once

#include <cstdint>

#include "range.h"

namespace reel::sim {

inline constexpr int float_fraction_bits = 23, tf32_fraction_bits = 10, bf16_fraction_bits = 7;

/// A batch of column-major matrices as they are stored, before any transposition.
template <class T>
struct Matrices {
  T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;  ///< elements from one column to the next
  std::int64_t stride;   ///< elements from one matrix to the next
  bool transposed = false;
  std::size_t element_bytes = sizeof(T);  ///< 2 if they are really bf16

  /// From the first element of the batch to its last.
  std::int64_t elements(std::int64_t batch) const {
    if (rows == 0 || columns == 0 || batch == 0) return 0;
    return (batch - 1) * stride + (columns - 1) * leading + rows;
  }
  Range extent(std::int64_t batch) const { return Range(data, elements(batch) * element_bytes); }
};

/// c = alpha op(a) op(b) + beta c, for each of `batch` triples; T is float or double.
template <class T>
struct Gemm {
  Matrices<const T> a;
  Matrices<const T> b;
  Matrices<T> c;
  std::int64_t batch;
  T alpha = 0;
  T beta = 0;
  int fraction_bits = float_fraction_bits;  ///< that tensor cores read of each float in a and b

  /// The first of cuBLAS's rules for sizes that is broken, or null.
  const char* broken_rule() const;
  bool outputs_overlap() const;
  /// Computes the products with the reference BLAS.
  void run() const;
};

}  // namespace reel::sim
