// Images are [N, C, H, W] in shape, and dense [N, H, W, C] in memory. No side is empty.
#pragma once

#include <cstdint>

#include "reel/core/integers.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Averages `from` into `to`. As the gradient, `from` is the pooled side.
struct AdaptiveAvgPool {
  Tensor to, from;
  bool gradient;
};
void run(const Cpu&, const AdaptiveAvgPool&);
void run(const Cuda&, const AdaptiveAvgPool&);

/// Two images laid over each other: a window is the pixels of one that a pixel of the other
/// overlaps. That holds in both directions, so the gradient gathers just as the average does.
class AdaptiveWindows {
 public:
  explicit AdaptiveWindows(const AdaptiveAvgPool& pool)
      : to_{pool.to.size(2), pool.to.size(3)},
        from_{pool.from.size(2), pool.from.size(3)},
        gradient_(pool.gradient) {}

  /// Calls visit(source, weight) for a pixel of `to`. Pixels are numbered through the whole batch.
  template <class T, class Visit>
  REEL_HOST_DEVICE void for_each_source(std::int64_t pixel, const Visit& visit) const {
    const std::int64_t image = pixel / (to_.height * to_.width);
    const Window window = overlap(pixel / to_.width % to_.height, pixel % to_.width, to_, from_);
    for (std::int64_t row = window.top; row < window.bottom; ++row) {
      for (std::int64_t column = window.left; column < window.right; ++column) {
        const Window averaged = gradient_ ? overlap(row, column, from_, to_) : window;
        visit((image * from_.height + row) * from_.width + column, T(1) / T(averaged.area()));
      }
    }
  }

 private:
  struct Size {
    std::int64_t height, width;
  };
  struct Window {
    std::int64_t top, bottom, left, right;
    REEL_HOST_DEVICE std::int64_t area() const { return (bottom - top) * (right - left); }
  };

  REEL_HOST_DEVICE static Window overlap(std::int64_t row, std::int64_t column, Size own,
                                         Size other) {
    return {row * other.height / own.height, ceil_div((row + 1) * other.height, own.height),
            column * other.width / own.width, ceil_div((column + 1) * other.width, own.width)};
  }

  Size to_, from_;
  bool gradient_;
};

}  // namespace reel::kernels
