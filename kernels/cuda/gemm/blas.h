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

/// out = a b, or out += a b, in float32 or float64. No size may be zero.
template <class T>
void multiply(const Cuda& cuda, const Matrices<T>& out, const Matrices<T>& a, const Matrices<T>& b,
              bool accumulate);

}  // namespace reel::kernels::gpu
