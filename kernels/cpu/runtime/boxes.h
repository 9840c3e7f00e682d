// A convolution's patches without a copy of each: the patch of an output pixel is the row of inputs
// that its window covers, and two tables of offsets find them in the image.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reel/kernels/convolution.h"

#include "cpu/gemm/panels.h"
#include "cpu/runtime/scratch.h"

namespace reel::kernels::cpu {

/// Cuts the outputs into boxes of consecutive pixels: a few images, a few rows of an image, or a
/// part of a row. With padding, a box's inputs are first copied into a frame of zeros.
template <class T>
class Boxes {
 public:
  struct Box {
    std::int64_t first, pixels;  // of the outputs, counted through the batch
    OffsetMatrix<T> patches;     // [pixels, taps * in / groups], of the first group
  };

  /// Up to `sharers` workers may have one box open at a time.
  Boxes(const ConvShape& shape, std::int64_t most_pixels, int threads, Scratch& scratch,
        std::int64_t sharers = 1);

  std::int64_t count() const {
    return ceil_div(batch_, images_) * rows_.parts() * columns_.parts();
  }

  /// Fills the tables, once before any box is opened.
  void prepare(std::byte* workspace) const;
  /// It holds until the worker opens another.
  Box open(std::int64_t box, const T* x, std::byte* workspace, int worker) const;

 private:
  // Output `o` of a box finds its tap `t` at o * out_step + t * tap_step of the frame.
  struct Axis {
    Axis(const WindowAxis& window, std::int64_t most, bool framed);
    std::int64_t parts() const { return ceil_div(window.out, outputs); }
    std::int64_t length(std::int64_t count) const {
      return (count - 1) * out_step + (window.size - 1) * tap_step + 1;
    }
    bool is_dense() const { return out_step == window.stride && tap_step == window.dilation; }
    /// The input at `place` of the frame whose first output is `first`; -1 in the padding.
    std::int64_t source(std::int64_t first, std::int64_t place) const;

    WindowAxis window;
    std::int64_t outputs, out_step, tap_step, extent;
  };

  void frame_row(const T* row, std::int64_t left, std::int64_t columns, T* to) const;

  bool framed_;
  std::int64_t batch_, channels_, group_channels_;
  Axis columns_, rows_;
  std::int64_t images_;
  Scratch::Array<std::int64_t> pixel_offsets_, tap_offsets_;
  Scratch::Array<T> frames_;
};

}  // namespace reel::kernels::cpu
