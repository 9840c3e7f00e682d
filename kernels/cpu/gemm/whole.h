#pragma once

#include <cstdint>

#include "reel/kernels/detail/function_ref.h"
#include "reel/kernels/gemm.h"

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// One matrix of a Gemm's operand. The stride of a dimension with one element means nothing; the
/// unit stride is made explicit.
template <class T>
Matrix<T> matrix_of(const Tensor& batch, std::int64_t index) {
  if (batch.numel() == 0) return {nullptr, 0, 0};  // no offset may be added to its null pointer
  T* data = batch.data<std::remove_const_t<T>>() + index * batch.strides()[0];
  return is_row_major(batch) ? Matrix<T>{data, batch.strides()[1], 1}
                             : Matrix<T>{data, 1, batch.strides()[2]};
}

/// Gets `count` elements of a result, from the offset `first` on.
using TakeRun = FunctionRef<void(std::int64_t first, const void* values, std::int64_t count)>;

/// One matrix of a Gemm: c = activation(a b + bias), or c += a b.
template <class T>
struct WholeGemm {
  Matrix<T> c;
  Matrix<const T> a, b;
  std::int64_t rows, columns, depth;
  bool accumulate;
  const T* bias;  // along the runs of c in memory; may be null
  Activation activation;
  T* slope = nullptr;  // laid out like c
  /// If there is one, it gets the runs of the product, and c only lends them its layout.
  const TakeRun* taker = nullptr;

  /// The same product, as c' = b' a'.
  WholeGemm transposed() const {
    return {c.transposed(), b.transposed(), a.transposed(), columns, rows, depth,
            accumulate,     bias,           activation,     slope,   taker};
  }

  /// Finishes the block of c at (row, column) from its sums, which are row-major. For a
  /// column-major c, `scratch` is aligned to 64 bytes and holds block_columns * sum_columns
  /// elements.
  void store(std::int64_t row, std::int64_t column, Matrix<const T> sums, std::int64_t sum_rows,
             std::int64_t sum_columns, T* scratch) const;
};

}  // namespace reel::kernels::cpu
