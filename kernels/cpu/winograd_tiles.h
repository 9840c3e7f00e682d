#pragma once

#include <cstdint>

#include "reel/core/integers.h"
#include "reel/kernels/window.h"

#include "cpu/winograd_transforms.h"

namespace reel::kernels::cpu {

/// Cuts the outputs of a 3 x 3 window into tiles of 4 x 4, numbered through the batch.
class WinogradTiles {
 public:
  explicit WinogradTiles(const Window& window)
      : window_(window),
        down_(ceil_div(window.rows.out, 4)),
        across_(ceil_div(window.columns.out, 4)) {}

  std::int64_t count() const { return window_.batch * down_ * across_; }

  /// The 6 x 6 pixels that a tile reads.
  template <class T>
  Cells<T> inputs(std::int64_t tile, T* images, std::int64_t channels) const {
    return cells(tile, 6, images, channels, {window_.rows.in, window_.rows.padding},
                 {window_.columns.in, window_.columns.padding});
  }

  /// The 4 x 4 pixels that it makes.
  template <class T>
  Cells<T> outputs(std::int64_t tile, T* images, std::int64_t channels) const {
    return cells(tile, 4, images, channels, {window_.rows.out, 0}, {window_.columns.out, 0});
  }

 private:
  struct Side {
    std::int64_t length, padding;
  };

  template <class T>
  Cells<T> cells(std::int64_t tile, int side, T* images, std::int64_t channels, Side rows,
                 Side columns) const {
    const std::int64_t left = tile % across_ * 4 - columns.padding;
    const std::int64_t top = tile / across_ % down_ * 4 - rows.padding;
    T* image = images + tile / across_ / down_ * rows.length * columns.length * channels;
    Cells<T> result{};
    for (std::int64_t y = top, i = 0; y < top + side; ++y) {
      for (std::int64_t x = left; x < left + side; ++x, ++i) {
        const bool inside = y >= 0 && y < rows.length && x >= 0 && x < columns.length;
        result[i] = inside ? image + (y * columns.length + x) * channels : nullptr;
      }
    }
    return result;
  }

  Window window_;
  std::int64_t down_, across_;
};

/// `count` elements, padded to an odd number of cache lines. Arrays that lie that far apart spread
/// over all sets of a cache, where a power of two would crowd the 36 points into one.
template <class T>
constexpr std::int64_t spread_stride(std::int64_t count) {
  constexpr std::int64_t line = 64 / sizeof(T);
  return (ceil_div(count, line) | 1) * line;
}

}  // namespace reel::kernels::cpu
