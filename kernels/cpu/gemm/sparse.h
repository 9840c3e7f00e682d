#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/gemm/sparse_rows.h"
#include "cpu/gemm/whole.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels::cpu {

/// A product that skips the zeros of its left-hand matrix. After a ReLU, half of a layer's input is
/// zero, and so is half of the gradient before one.
template <class T>
class SparseGemm {
 public:
  /// By shape alone; 0 if the product is too small to gain.
  static std::int64_t workspace_bytes(std::int64_t rows, std::int64_t columns, std::int64_t depth,
                                      int threads);
  /// Makes the product if a or b has enough zeros to beat a dense one, which may be in bf16.
  static bool try_either_way(const WholeGemm<T>& product, bool against_bf16, int threads,
                             std::byte* workspace);

 private:
  SparseGemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, int threads);

  /// As a share of the dense float32 product's, from the shape and a sample of a's elements.
  double time_for(Matrix<const T> a) const;
  void run(const WholeGemm<T>& product, std::byte* workspace) const;

  /// Rows from `row` on, whose nonzeros have the number `slot` in the workspace.
  struct Group {
    std::int64_t row, rows, slot;
  };

  SparseRows<T> nonzeros(Group group, std::int64_t block, std::byte* workspace) const;
  void find_nonzeros(Matrix<const T> a, Group group, std::int64_t block,
                     std::byte* workspace) const;
  void multiply_strip(const WholeGemm<T>& product, Group group, std::int64_t column,
                      std::byte* workspace, int worker) const;

  std::int64_t rows_, columns_, depth_;
  int threads_;
  SparseStrips<T> strips_ = SparseStrips<T>::get();
  std::int64_t block_depth_ = 0, blocks_ = 0, groups_at_once_ = 0;
  Scratch scratch_;
  Scratch::Array<T> values_, sums_, panels_;
  Scratch::Array<std::uint8_t> depths_, counts_;
};

}  // namespace reel::kernels::cpu
