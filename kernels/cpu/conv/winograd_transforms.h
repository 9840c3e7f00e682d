// The transforms of Winograd's F(4x4, 3x3) and F(2x2, 5x5), over a run of channels. Both turn 6 x 6
// inputs into the same 36 points.
#pragma once

#include <cstdint>

namespace reel::kernels::cpu {

constexpr std::int64_t winograd_points = 36;

/// A square of pixels or filter taps, each a run of channels.
template <class T>
struct Cells {
  T* data;
  std::int64_t first, row_stride, column_stride;
  unsigned rows = ~0U, columns = ~0U;  // a bit for each that lies inside the image
  std::int64_t ahead = 0;  // from a cell to one that is wanted soon, and is fetched meanwhile

  bool has(int i, int j) const { return (rows >> i & columns >> j & 1) != 0; }
  std::int64_t offset(int i, int j) const { return first + i * row_stride + j * column_stride; }
  T* at(int i, int j) const { return data + offset(i, j); }
  template <class Other>
  Cells<Other> of(Other* other) const {
    return {other, first, row_stride, column_stride, rows, columns, ahead};
  }
  Cells from_channel(std::int64_t channel) const {
    return {data, first + channel, row_stride, column_stride, rows, columns, ahead};
  }
};

/// 36 runs of channels, aligned and with room for whole vectors.
template <class T>
struct Points {
  T* data;
  std::int64_t stride;
};

/// What becomes of a value on its way into a cell, in this order.
template <class T>
struct Finish {
  bool accumulate = false;
  const T* bias = nullptr;  // from the first channel on
  bool relu = false;
  const T* mask = nullptr;  // laid out like the cells' data: a value stays where this is not zero
};

/// For the best instruction set at hand.
template <class T>
struct WinogradTransforms {
  using ToPoints = void (*)(const Cells<const T>& cells, std::int64_t channels, Points<T> points);
  using ToCells = void (*)(Points<const T> points, std::int64_t channels, const Cells<T>& cells,
                           const Finish<T>& finish);
  /// For filters of 3 or 5 taps a side.
  static WinogradTransforms get(std::int64_t filter_side);

  ToPoints input;           // B' d B
  ToPoints filter;          // G g G'
  ToCells output;           // A' m A
  ToPoints output_adjoint;  // A y A'
  ToCells filter_adjoint;   // G' u G
};

}  // namespace reel::kernels::cpu
