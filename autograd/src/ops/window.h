// What convolution and pooling share. A sequence is an image of one row to their kernels.
#pragma once

#include <cstdint>
#include <string_view>

#include "reel/autograd/functional.h"
#include "reel/kernels/window.h"

namespace reel {

struct Sliding {
  int sides;  ///< 1 for sequences, 2 for images
  Size2d kernel, stride, padding;
  Size2d dilation = 1;
  bool ceil_mode = false;

  static Sliding along_sequence(std::int64_t kernel, std::int64_t stride, std::int64_t padding,
                                std::int64_t dilation = 1) {
    return {1, {1, kernel}, {1, stride}, {0, padding}, {1, dilation}};
  }
};

/// `x` is [N, C, L] for one side, or [N, C, H, W] for two.
void check_sides(std::string_view op, const Shape& x, int sides);

/// Checks the settings, and that the window fits `x`.
kernels::Window make_window(std::string_view op, const Shape& x, const Sliding& sliding);

/// What the window makes of `x`, with so many channels.
Shape slid_shape(Shape x, std::int64_t channels, const kernels::Window& window);

/// The shape from which the window makes `x`, but for the channels.
Shape unslid_shape(std::string_view op, Shape x, const Sliding& sliding, Size2d output_padding);

}  // namespace reel
