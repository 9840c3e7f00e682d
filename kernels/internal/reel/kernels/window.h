#pragma once

#include <cstdint>

#include "reel/core/host_device.h"

namespace reel::kernels {

/// How a window slides along one side of an image.
struct WindowAxis {
  std::int64_t in, out;  // the image's length before and after
  std::int64_t size, stride, padding, dilation;

  /// The input that tap `tap` of output `position` reads; -1 in the padding.
  REEL_HOST_DEVICE std::int64_t source(std::int64_t position, std::int64_t tap) const {
    const std::int64_t input = position * stride - padding + tap * dilation;
    return input >= 0 && input < in ? input : -1;
  }
};

/// Images are [N, C, H, W] in shape, and dense [N, H, W, C] in memory.
struct Window {
  std::int64_t batch;
  WindowAxis rows, columns;

  REEL_HOST_DEVICE std::int64_t taps() const { return rows.size * columns.size; }
  REEL_HOST_DEVICE std::int64_t out_pixels() const { return batch * rows.out * columns.out; }
};

}  // namespace reel::kernels
