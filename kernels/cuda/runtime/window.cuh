// Which pixels a sliding window connects. Pixels are numbered through the whole batch, and taps in
// row-major order.
#pragma once

#include <cstdint>

#include <cuda_runtime.h>

#include "reel/kernels/window.h"

namespace reel::kernels::gpu {

struct Pixel {
  std::int64_t image, row, column;
};

REEL_HOST_DEVICE inline Pixel input_pixel(const Window& window, std::int64_t number) {
  const std::int64_t line = number / window.columns.in;
  return {line / window.rows.in, line % window.rows.in, number % window.columns.in};
}

REEL_HOST_DEVICE inline Pixel output_pixel(const Window& window, std::int64_t number) {
  const std::int64_t line = number / window.columns.out;
  return {line / window.rows.out, line % window.rows.out, number % window.columns.out};
}

REEL_HOST_DEVICE inline std::int64_t input_number(const Window& window, Pixel pixel) {
  return (pixel.image * window.rows.in + pixel.row) * window.columns.in + pixel.column;
}

REEL_HOST_DEVICE inline std::int64_t output_number(const Window& window, Pixel pixel) {
  return (pixel.image * window.rows.out + pixel.row) * window.columns.out + pixel.column;
}

/// Calls visit(tap, input) for each input pixel that an output pixel reads.
template <class Visit>
__device__ void for_each_source(const Window& window, std::int64_t output, const Visit& visit) {
  const Pixel pixel = output_pixel(window, output);
  for (std::int64_t down = 0; down < window.rows.size; ++down) {
    const std::int64_t row = window.rows.source(pixel.row, down);
    if (row < 0) continue;
    for (std::int64_t across = 0; across < window.columns.size; ++across) {
      const std::int64_t column = window.columns.source(pixel.column, across);
      if (column < 0) continue;
      visit(down * window.columns.size + across, input_number(window, {pixel.image, row, column}));
    }
  }
}

/// Calls visit(tap, output) for each output pixel that reads an input pixel. Gradients gather
/// this way, where scattering would need atomic additions.
template <class Visit>
__device__ void for_each_reader(const Window& window, std::int64_t input, const Visit& visit) {
  const Pixel pixel = input_pixel(window, input);
  for (std::int64_t down = 0; down < window.rows.size; ++down) {
    const std::int64_t row = window.rows.reader(pixel.row, down);
    if (row < 0) continue;
    for (std::int64_t across = 0; across < window.columns.size; ++across) {
      const std::int64_t column = window.columns.reader(pixel.column, across);
      if (column < 0) continue;
      visit(down * window.columns.size + across, output_number(window, {pixel.image, row, column}));
    }
  }
}

}  // namespace reel::kernels::gpu
