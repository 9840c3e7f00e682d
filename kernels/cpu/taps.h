#pragma once

#include "reel/kernels/window.h"

namespace reel::kernels::cpu {

/// Calls `body(tap, source)` for each tap of output pixel `pixel`, in row-major order. Pixels are
/// counted through the batch; `source` is an input pixel, or -1 in the padding.
template <class Body>
void for_each_tap(const Window& window, std::int64_t pixel, const Body& body) {
  const std::int64_t column = pixel % window.columns.out;
  const std::int64_t row = pixel / window.columns.out % window.rows.out;
  const std::int64_t image = pixel / window.columns.out / window.rows.out;
  for (std::int64_t i = 0; i < window.rows.size; ++i) {
    const std::int64_t y = window.rows.source(row, i);
    for (std::int64_t j = 0; j < window.columns.size; ++j) {
      const std::int64_t x = window.columns.source(column, j);
      body(i * window.columns.size + j,
           y < 0 || x < 0 ? -1 : (image * window.rows.in + y) * window.columns.in + x);
    }
  }
}

}  // namespace reel::kernels::cpu
