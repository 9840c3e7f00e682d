#pragma once

#include <algorithm>

#include "reel/core/integers.h"
#include "reel/kernels/window.h"

namespace reel::kernels::cpu {

/// The taps of one window that lie inside the image.
class Taps {
 public:
  /// Along one side: tap t, from `begin` to before `end`, reads input start + t * dilation.
  struct Run {
    Run(const WindowAxis& axis, std::int64_t output)
        : start(output * axis.stride - axis.padding), end(axis.size) {
      if (start < 0) begin = ceil_div(-start, axis.dilation);
      if (start + (end - 1) * axis.dilation >= axis.in) {
        end = ceil_div(std::max<std::int64_t>(axis.in - start, 0), axis.dilation);
      }
    }
    std::int64_t start, begin = 0, end;
  };

  Taps(const Window& window, std::int64_t image, Run rows, Run columns)
      : window_(window), image_(image), rows_(rows), columns_(columns) {}

  /// Calls `body(tap, source)` in row-major order. `source` is a pixel, counted through the batch.
  template <class Body>
  void for_each(const Body& body) const {
    for (std::int64_t i = rows_.begin; i < rows_.end; ++i) {
      for (std::int64_t j = columns_.begin; j < columns_.end; ++j) body(tap(i, j), source(i, j));
    }
  }

  /// Calls `body(tap, source, count)` for the taps of each row, which read pixels side by side
  /// unless they are dilated.
  template <class Body>
  void for_each_row(const Body& body) const {
    const std::int64_t j = columns_.begin;
    for (std::int64_t i = rows_.begin; i < rows_.end; ++i)
      body(tap(i, j), source(i, j), columns_.end - j);
  }

 private:
  std::int64_t tap(std::int64_t i, std::int64_t j) const { return i * window_.columns.size + j; }
  std::int64_t source(std::int64_t i, std::int64_t j) const {
    const std::int64_t row = image_ * window_.rows.in + rows_.start + i * window_.rows.dilation;
    return row * window_.columns.in + columns_.start + j * window_.columns.dilation;
  }

  const Window& window_;
  std::int64_t image_;
  Run rows_, columns_;
};

/// Calls `body(pixel, its Taps)` for a range of output pixels, which are counted through the batch.
template <class Body>
void for_each_window(const Window& window, std::int64_t begin, std::int64_t end, const Body& body) {
  for (std::int64_t pixel = begin; pixel < end;) {
    const std::int64_t line = pixel / window.columns.out;
    const std::int64_t image = line / window.rows.out;
    const Taps::Run rows(window.rows, line % window.rows.out);
    const std::int64_t first = line * window.columns.out;
    for (; pixel < std::min(end, first + window.columns.out); ++pixel) {
      body(pixel, Taps(window, image, rows, {window.columns, pixel - first}));
    }
  }
}

}  // namespace reel::kernels::cpu
