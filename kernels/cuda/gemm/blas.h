// Matrix products through cuBLAS.
#pragma once

#include <cstdint>

#include "reel/kernels/launch.h"

namespace reel::kernels::gpu {

/// A batch of matrices in device memory. In each, rows or columns are runs that do not overlap.
template <class T>
struct Matrices {
  T* data;
  std::int64_t batch, rows, columns;
  std::int64_t batch_stride, row_stride, column_stride;

  Matrices transposed() const {
    return {data, batch, columns, rows, batch_stride, column_stride, row_stride};
  }
};

template <class T>
Matrices<T> one_matrix(T* data, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
  return {data, 1, rows, columns, rows * stride, stride, 1};
}

/// Writes the nearest bf16 of each element. In both, columns are runs.
void round_to_bf16(const Cuda& cuda, const Matrices<std::uint16_t>& to,
                   const Matrices<float>& from);

/// For [m, k] times [k, n]: cuBLAS's own scratch memory, and the operands in bf16 if that pays.
std::int64_t blas_workspace_bytes(DType dtype, std::int64_t batch, std::int64_t m, std::int64_t n,
                                  std::int64_t k);

/// out = a b, or out += a b, in float32 or float64. No size may be zero. It takes the workspace.
template <class T>
void multiply(const Cuda& cuda, const Matrices<T>& out, const Matrices<T>& a, const Matrices<T>& b,
              bool accumulate);

}  // namespace reel::kernels::gpu
