#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/core/integers.h"
#include "reel/kernels/window.h"

#include "cpu/conv/winograd_transforms.h"
#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// Cuts the outputs of a square window into tiles that read 6 x 6 pixels each, numbered through
/// the batch.
class WinogradTiles {
 public:
  /// The top left output of a tile.
  struct Corner {
    std::int64_t image, top, left;
  };
  /// A tile, and a later one whose pixels are fetched meanwhile.
  struct Place : Corner {
    Corner later;
  };

  explicit WinogradTiles(const Window& window)
      : window_(window),
        side_(7 - window.rows.size),
        down_(ceil_div(window.rows.out, side_)),
        across_(ceil_div(window.columns.out, side_)) {}

  std::int64_t count() const { return window_.batch * down_ * across_; }

  /// Calls `body(t, place)` for the tiles `first` + t.
  template <class Body>
  void for_each(std::int64_t first, std::int64_t count, const Body& body) const {
    Corner corner{first / across_ / down_, first / across_ % down_ * side_,
                  first % across_ * side_};
    Corner later = next(next(corner));
    for (std::int64_t t = 0; t < count; ++t, corner = next(corner), later = next(later))
      body(t, Place{corner, later});
  }

  /// The pixels that a tile reads.
  template <class T>
  Cells<T> inputs(Place place, T* images, std::int64_t channels) const {
    for (Corner* corner : {static_cast<Corner*>(&place), &place.later}) {
      corner->top -= window_.rows.padding;
      corner->left -= window_.columns.padding;
    }
    return cells(place, images, window_.rows.in, window_.columns.in, channels);
  }

  /// The pixels that it makes.
  template <class T>
  Cells<T> outputs(Place place, T* images, std::int64_t channels) const {
    return cells(place, images, window_.rows.out, window_.columns.out, channels);
  }

  /// Pixels, counted through the batch, that hold all that a range of tiles reads or makes.
  struct Stretch {
    std::int64_t first, count;
  };
  Stretch input_stretch(std::int64_t first, std::int64_t count) const {
    return stretch(first, count, window_.rows.padding, 6, window_.rows.in, window_.columns.in);
  }
  Stretch output_stretch(std::int64_t first, std::int64_t count) const {
    return stretch(first, count, 0, side_, window_.rows.out, window_.columns.out);
  }

 private:
  Stretch stretch(std::int64_t first, std::int64_t count, std::int64_t padding, std::int64_t side,
                  std::int64_t height, std::int64_t width) const {
    const auto row = [&](std::int64_t tile, std::int64_t below) {
      const std::int64_t top = tile / across_ % down_ * side_ - padding;
      return tile / across_ / down_ * height + std::clamp<std::int64_t>(top + below, 0, height);
    };
    return {row(first, 0) * width, (row(first + count - 1, side) - row(first, 0)) * width};
  }

  Corner next(Corner corner) const {
    if (corner.left + side_ < window_.columns.out)
      return {corner.image, corner.top, corner.left + side_};
    if (corner.top + side_ < window_.rows.out) return {corner.image, corner.top + side_, 0};
    return {corner.image + 1, 0, 0};
  }

  static unsigned inside(std::int64_t start, std::int64_t length) {
    const auto first_bits = [](std::int64_t count) {
      return (1U << std::clamp<std::int64_t>(count, 0, 6)) - 1;
    };
    return first_bits(length - start) & ~first_bits(-start);
  }

  template <class T>
  static Cells<T> cells(Place place, T* images, std::int64_t height, std::int64_t width,
                        std::int64_t channels) {
    const auto offset = [=](Corner at) {
      return ((at.image * height + at.top) * width + at.left) * channels;
    };
    return {.data = images,
            .first = offset(place),
            .row_stride = width * channels,
            .column_stride = channels,
            .rows = inside(place.top, height),
            .columns = inside(place.left, width),
            .ahead = offset(place.later) - offset(place)};
  }

  Window window_;
  std::int64_t side_, down_, across_;
};

template <class T>
Lookahead lookahead_of(WinogradTiles::Stretch pixels, const T* images, std::int64_t channels,
                       std::int64_t steps) {
  const std::int64_t bytes = pixels.count * channels * std::int64_t{sizeof(T)};
  return {images + pixels.first * channels, 1, bytes, bytes, steps};
}

}  // namespace reel::kernels::cpu
