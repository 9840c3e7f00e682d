// The inner matrix product, on which GEMM and both convolutions are built. The right-hand matrix
// is packed into panels: [ceil(columns / width)][depth][width], padded with zeros. A band of rows
// times one panel is a tile of the result, and fits the vector registers.
#pragma once

#include <cstdint>

namespace reel::kernels::cpu {

constexpr std::int64_t band_rows = 6;

template <class T>
struct Matrix {
  T* data;
  std::int64_t row_stride, column_stride;

  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// Memory that will be read soon: `runs` runs of bytes. A product prefetches a cache line of it
/// every few cycles, which hides main memory behind the arithmetic.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const void* first, std::int64_t runs, std::int64_t run_bytes, std::int64_t run_stride)
      : at_(reinterpret_cast<std::uintptr_t>(first)),
        run_end_(at_ + run_bytes),
        end_(at_ + runs * run_stride),
        run_bytes_(run_bytes),
        run_stride_(run_stride) {}

  bool done() const { return at_ >= end_; }

  /// May go on past the end: a prefetch never faults.
  void prefetch_line() {
    __builtin_prefetch(reinterpret_cast<const void*>(at_), 0, 2);  // NOLINT(*-int-to-ptr)
    at_ += 64;
    if (at_ < run_end_) return;
    run_end_ += run_stride_;
    at_ = run_end_ - run_bytes_;
  }

 private:
  std::uintptr_t at_ = 0, run_end_ = 0, end_ = 0;
  std::int64_t run_bytes_ = 0, run_stride_ = 0;
};

/// c = a b, or c += a b. Each element is one chain of multiply-adds in order of depth, so its bits
/// do not depend on how rows and columns are shared out.
template <class T>
struct PanelProduct {
  T* c;
  std::int64_t c_stride;
  Matrix<const T> a;
  const T* panels;
  std::int64_t rows, columns, depth;
  bool accumulate = false;
  const T* bias = nullptr;  // added to each row, last
  Lookahead* lookahead = nullptr;
};

/// For the best instruction set at hand.
template <class T>
struct Panels {
  /// `panels` is aligned to 64 bytes.
  using Pack = void (*)(Matrix<const T> b, std::int64_t depth, std::int64_t columns, T* panels);

  static Panels get();
  static Pack packer();

  std::int64_t lanes;  // of a vector
  std::int64_t width;  // of a panel
  Pack pack;
  void (*multiply)(const PanelProduct<T>& product);
};

}  // namespace reel::kernels::cpu
