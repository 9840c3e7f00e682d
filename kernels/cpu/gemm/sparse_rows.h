// The inner product for a left-hand matrix that is given by its nonzero elements.
#pragma once

#include <cstdint>

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// A shallow block of rows. Their elements follow each other, in order of depth.
template <class T>
struct SparseRows {
  T* values;
  std::uint8_t* depths;  // of each value
  std::uint8_t* counts;  // of each row's values
  std::int64_t rows;
};

/// sums = a b, or sums += a b, for one strip of columns. Each element is one chain of multiply-adds
/// in order of depth, which goes on from block to block.
template <class T>
struct SparseStripGemm {
  T* sums;  // aligned to 64 bytes, as is each row
  std::int64_t sums_stride;
  SparseRows<T> a;
  PanelMatrix<T> b;
  bool accumulate;
  Lookahead *next_b, *result;  // a period of each passes with each row
};

/// For the best instruction set at hand.
template <class T>
struct SparseStrips {
  static SparseStrips get();

  std::int64_t width;  // a whole number of panels
  void (*multiply)(const SparseStripGemm<T>& product);
};

}  // namespace reel::kernels::cpu
