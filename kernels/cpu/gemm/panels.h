// The inner matrix product, on which GEMM and the convolutions are built. The right-hand matrix
// comes in panels of a few vectors' width. A band of rows times one panel is a tile of the result,
// and fits the vector registers.
//
// P is the type of a packed operand: float, double, or a Pair of bf16 numbers. A step of a tile
// takes one P of each row and column, which is one term of the depth, or two for a Pair.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "reel/core/integers.h"

namespace reel::kernels::cpu {

constexpr std::int64_t band_rows = 6;

/// Two bf16 numbers that follow each other in depth; the first is in the low half.
enum class Pair : std::uint32_t {};

template <class P>
constexpr bool is_rounded = std::is_same_v<P, Pair>;
/// The type of the tensors and the sums.
template <class P>
using Scalar = std::conditional_t<is_rounded<P>, float, P>;
template <class P>
constexpr std::int64_t step_terms = is_rounded<P> ? 2 : 1;
template <class P>
constexpr std::int64_t steps_in(std::int64_t depth) {
  return ceil_div(depth, step_terms<P>);
}

template <class T>
struct Matrix {
  T* data;
  std::int64_t row_stride, column_stride;

  Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// Element (r, c) is data[rows[r] + columns[c]]. So are the patches of an image, without a copy.
template <class T>
struct OffsetMatrix {
  const T* data;
  const std::int64_t *rows, *columns;

  OffsetMatrix from(std::int64_t row, std::int64_t column) const {
    return {data, rows + row, columns + column};
  }
  OffsetMatrix transposed() const { return {data, columns, rows}; }
};

/// Step k of column j is data[j / width * panel_stride + k * row_stride + j % width]. Each row can
/// be read to the end of its last vector.
template <class T>
struct PanelMatrix {
  const T* data;
  std::int64_t row_stride, panel_stride;

  /// `depth` is a whole number of steps.
  PanelMatrix from_depth(std::int64_t depth) const {
    return {data + steps_in<T>(depth) * row_stride, row_stride, panel_stride};
  }
};

/// Memory that will be read soon: `runs` runs of bytes. A product prefetches a little of it every
/// few steps of depth, which hides main memory behind the arithmetic.
class Lookahead {
 public:
  static constexpr std::int64_t period = 4;  // steps

  Lookahead() = default;
  /// To be done within `steps` steps, of all tiles together.
  Lookahead(const void* first, std::int64_t runs, std::int64_t run_bytes, std::int64_t run_stride,
            std::int64_t steps)
      : at_(reinterpret_cast<std::uintptr_t>(first)),
        run_end_(at_ + run_bytes),
        end_(at_ + runs * run_stride),
        run_bytes_(run_bytes),
        run_stride_(run_stride),
        pace_(std::min(ceil_div(runs * ceil_div(run_bytes, 64) * period, steps + 1), most_pace)) {}

  bool done() const { return at_ >= end_; }

  void prefetch() {
    _Pragma("GCC unroll 1") for (std::int64_t line = 0; line < pace_; ++line) prefetch_line();
  }

 private:
  static constexpr std::int64_t most_pace = 16;  // lines a period

  // May go on past the end: a prefetch never faults.
  void prefetch_line() {
    __builtin_prefetch(reinterpret_cast<const void*>(at_), 0, 2);  // NOLINT(*-int-to-ptr)
    at_ += 64;
    if (at_ < run_end_) return;
    run_end_ += run_stride_;
    at_ = run_end_ - run_bytes_;
  }

  std::uintptr_t at_ = 0, run_end_ = 0, end_ = 0;
  std::int64_t run_bytes_ = 0, run_stride_ = 0, pace_ = 0;
};

/// For a block of a matrix, whichever way its runs lie.
template <class T>
Lookahead lookahead_of(Matrix<T> block, std::int64_t rows, std::int64_t columns,
                       std::int64_t steps) {
  if (block.column_stride != 1) {
    return lookahead_of<T>({block.data, block.column_stride, 1}, columns, rows, steps);
  }
  constexpr std::int64_t size = sizeof(T);
  return {block.data, rows, columns * size, block.row_stride * size, steps};
}

/// c = a b, or c += a b. Each element is one chain of multiply-adds in order of depth, so its bits
/// do not depend on how rows and columns are shared out.
template <class P, class Left = Matrix<const P>>
struct PanelGemm {
  Scalar<P>* c;
  std::int64_t c_stride;
  Left a;  // its columns are steps
  PanelMatrix<P> b;
  std::int64_t rows, columns, depth;
  bool accumulate = false;
  const Scalar<P>* bias = nullptr;  // added to each row, last
  Lookahead* lookahead = nullptr;
};

/// For the best instruction set at hand.
template <class P>
struct Panels {
  /// Copies b into `panels`, which is aligned to 64 bytes and holds elements(depth, columns).
  using Pack = PanelMatrix<P> (*)(Matrix<const Scalar<P>> b, std::int64_t depth,
                                  std::int64_t columns, P* panels);
  using MultiplyOffsets = void (*)(const PanelGemm<P, OffsetMatrix<P>>& product);

  static Panels get();
  static Pack packer();
  static MultiplyOffsets offset_multiplier();

  /// A single panel is only as wide as it must be.
  std::int64_t padded(std::int64_t columns) const {
    return round_up(columns, columns < width ? lanes : width);
  }
  std::int64_t elements(std::int64_t depth, std::int64_t columns) const {
    return steps_in<P>(depth) * padded(columns);
  }
  /// What pack() has made there.
  PanelMatrix<P> packed(const P* panels, std::int64_t depth, std::int64_t columns) const {
    const std::int64_t row = std::min(padded(columns), width);
    return {panels, row, steps_in<P>(depth) * row};
  }
  /// The steps that all the tiles of a product take.
  std::int64_t steps(std::int64_t rows, std::int64_t columns, std::int64_t depth) const {
    return ceil_div(rows, band_rows) * ceil_div(columns, width) * steps_in<P>(depth);
  }

  std::int64_t lanes;  // of a vector
  std::int64_t width;  // of a panel
  Pack pack;
  void (*multiply)(const PanelGemm<P>& product);
};
template <>
Panels<Pair> Panels<Pair>::get();

/// `count` elements, padded to an odd number of cache lines. Arrays that lie that far apart spread
/// over all sets of a cache, where a power of two would crowd them into one.
template <class T>
constexpr std::int64_t spread_stride(std::int64_t count) {
  constexpr std::int64_t line = 64 / sizeof(T);
  return (ceil_div(count, line) | 1) * line;
}

}  // namespace reel::kernels::cpu
