// Products of so few rows that packing b would take longer than using it. It is read once, in the
// order in which it lies.
#pragma once

#include "cpu/gemm/whole.h"

namespace reel::kernels::cpu {

constexpr std::int64_t most_thin_rows = 2;

/// c must be row-major.
template <class T>
bool is_thin(const WholeGemm<T>& product) {
  const bool has_runs = product.b.column_stride == 1 || product.a.column_stride == 1;
  return product.rows <= most_thin_rows && product.columns >= 64 && product.depth >= 64 && has_runs;
}

template <class T>
void multiply_thin(const WholeGemm<T>& product, int threads);

}  // namespace reel::kernels::cpu
