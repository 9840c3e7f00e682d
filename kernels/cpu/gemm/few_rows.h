#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/gemm/whole.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels::cpu {

/// A few rows times a large column-major b, as when a small batch meets a layer's weights. It is
/// made as c' = b' a', so that only a is transposed, and b is read once, in the order in which it
/// lies.
template <class P>
class FewRowsGemm {
  using T = Scalar<P>;

 public:
  static constexpr std::int64_t most_rows = 32, least_side = 256;

  FewRowsGemm(std::int64_t rows, std::int64_t columns, std::int64_t depth, int threads);

  /// It never shrinks as the rows grow, although more than most_rows are not multiplied.
  std::int64_t workspace_bytes() const { return scratch_.bytes(); }
  bool suits(const WholeGemm<T>& product) const;
  void run(const WholeGemm<T>& product, std::byte* workspace) const;

 private:
  int threads_;
  Scratch scratch_;
  Scratch::Array<P> panels_, band_;
};

}  // namespace reel::kernels::cpu
