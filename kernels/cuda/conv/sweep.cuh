// A window that slides over channels-last images, as the operands of an implicit GEMM. The forward
// pass is one sweep over x. The input's gradient is a sweep backwards over dy for each phase of the
// stride: the inputs of one phase are all read by the same taps, so no zeros are multiplied.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "reel/core/integers.h"
#include "reel/kernels/convolution.h"

#include "cuda/gemm/operands.cuh"
#include "cuda/gemm/output.cuh"

namespace reel::kernels::gpu {

/// A WindowAxis in 32 bits that wrap around. Padding and dilation may be negative.
struct Axis {
  unsigned in, stride, padding, dilation;

  explicit Axis(const WindowAxis& axis)
      : in(axis.in), stride(axis.stride), padding(axis.padding), dilation(axis.dilation) {}
};

/// A line for each pixel that is written: its patch, [taps, a group's channels].
template <class T, int Size>
struct Patches {
  const T* data;
  int count, length;
  Digits pixels, taps;
  Axis rows, columns;
  unsigned first = 0;  // a group's channel

  /// A pixel's corner and a tap's distance from it add up to an element.
  struct Spot {
    unsigned offset, y, x;
  };
  static constexpr unsigned nowhere = 1U << 30;

  __device__ Spot line(int i) const {
    const Digits::Value at = pixels.of(i);
    return {first + pixels.offset(at), i < count ? at.middle * rows.stride - rows.padding : nowhere,
            at.low * columns.stride - columns.padding};
  }
  __device__ Spot tap(Digits::Value at) const {
    return {taps.offset(at), at.high * rows.dilation, at.middle * columns.dilation};
  }
  __device__ Spot place(int j) const {
    Spot spot = tap(taps.of(j));
    spot.y = j < length ? spot.y : nowhere;
    return spot;
  }
  __device__ Pack<T, Size> read(Spot line, Spot place) const {
    const bool in_rows = line.y + place.y < rows.in;
    const bool in_columns = line.x + place.x < columns.in;
    return load_if<Size>(in_rows && in_columns, data + (line.offset + place.offset));
  }
};

/// The filter with a line for each input channel of a group: [a phase's taps, output channels].
template <class T, int Size>
struct Taps {
  const T* data;
  int count, length;
  unsigned stride;
  Digits taps;
  unsigned first = 0;  // a group's channel

  struct Spot {
    unsigned offset;
    bool exists;
  };
  __device__ Spot line(int i) const { return {first + i * stride, i < count}; }
  __device__ Spot place(int j) const { return {taps.offset(taps.of(j)), j < length}; }
  __device__ Pack<T, Size> read(Spot line, Spot place) const {
    return load_if<Size>(line.exists && place.exists, data + (line.offset + place.offset));
  }
};

/// One side of a sweep: its window, and which of the filter's taps and the result's pixels it has.
struct Phase {
  WindowAxis axis;
  std::int64_t first_tap = 0, tap_step = 1, first_pixel = 0, pixel_step = 1;

  /// Of the inputs first, first + stride...; tap t of input i is read by output
  /// (i + padding - t * dilation) / stride, if that divides.
  static Phase backwards(const WindowAxis& axis, std::int64_t first) {
    const auto reach = [&](std::int64_t tap) { return first + axis.padding - tap * axis.dilation; };
    std::int64_t tap = 0;
    while (tap < axis.size && reach(tap) % axis.stride != 0) ++tap;
    const std::int64_t common = std::gcd(axis.stride, axis.dilation);
    const std::int64_t step = axis.stride / common;
    return {{.in = axis.out,
             .out = ceil_div(axis.in - first, axis.stride),
             .size = ceil_div(axis.size - tap, step),
             .stride = 1,
             .padding = -reach(tap) / axis.stride,
             .dilation = -axis.dilation / common},
            tap,
            step,
            first,
            axis.stride};
  }
};

class Sweep {
 public:
  explicit Sweep(const ConvShape& shape)
      : Sweep(shape, false, {shape.window.rows}, {shape.window.columns}) {}

  /// Calls body(sweep) for each phase of the input's gradient.
  template <class Body>
  static void for_each_backwards(const ConvShape& shape, const Body& body) {
    const WindowAxis& rows = shape.window.rows;
    const WindowAxis& columns = shape.window.columns;
    for (std::int64_t y = 0; y < std::min(rows.stride, rows.in); ++y) {
      for (std::int64_t x = 0; x < std::min(columns.stride, columns.in); ++x) {
        body(Sweep(shape, true, Phase::backwards(rows, y), Phase::backwards(columns, x)));
      }
    }
  }

  Window window() const { return {shape_.window.batch, rows_.axis, columns_.axis}; }
  int groups() const { return int(shape_.groups); }
  /// A group's channels, in the images that are read and in those that are written.
  int depth() const {
    return int((is_backwards_ ? shape_.out_channels : shape_.in_channels) / groups());
  }
  int width() const {
    return int((is_backwards_ ? shape_.in_channels : shape_.out_channels) / groups());
  }
  /// The same, for a kernel that takes the channels of all groups at once.
  Sweep ungrouped() const {
    Sweep sweep = *this;
    sweep.shape_.groups = 1;
    return sweep;
  }

  template <class T, int Size>
  Patches<T, Size> patches(const Tensor& images) const {
    const WindowAxis& rows = rows_.axis;
    const WindowAxis& columns = columns_.axis;
    const std::int64_t pixel = std::int64_t{depth()} * groups();
    const std::int64_t row = columns.in * pixel;
    return {
        .data = images.data<T>(),
        .count = int(window().out_pixels()),
        .length = int(window().taps() * depth()),
        .pixels = Digits(rows.out, columns.out,
                         {rows.in * row, rows.stride * row, columns.stride * pixel},
                         -rows.padding * row - columns.padding * pixel),
        .taps = Digits(columns.size, depth(), {rows.dilation * row, columns.dilation * pixel, 1}),
        .rows = Axis(rows),
        .columns = Axis(columns)};
  }

  /// The filter's offsets, by a tap's row and column and an output channel.
  Digits filter_taps() const {
    const std::int64_t tap = shape_.in_channels / shape_.groups * shape_.out_channels;
    const std::int64_t row = shape_.window.columns.size * tap;
    return {columns_.axis.size,
            depth(),
            {rows_.tap_step * row, columns_.tap_step * tap, 1},
            rows_.first_tap * row + columns_.first_tap * tap};
  }

  template <class T, int Size>
  Output<T, Size> output(const Conv& conv) const {
    Output<T, Size> out = pixels_of<T, Size>(conv.y);
    out.bias = conv.bias.data<T>();
    out.activation = conv.activation;
    return out;
  }
  template <class T, int Size>
  Output<T, Size> output(const ConvInputGradient& conv) const {
    Output<T, Size> out = pixels_of<T, Size>(conv.dx);
    out.mask = conv.mask.data<T>();
    out.accumulate = conv.accumulate;
    return out;
  }

 private:
  Sweep(const ConvShape& shape, bool is_backwards, const Phase& rows, const Phase& columns)
      : shape_(shape), is_backwards_(is_backwards), rows_(rows), columns_(columns) {}

  template <class T, int Size>
  Output<T, Size> pixels_of(const Tensor& images) const {
    const auto side = [&](const WindowAxis& axis) { return is_backwards_ ? axis.in : axis.out; };
    const std::int64_t pixel = std::int64_t{width()} * groups();
    const std::int64_t row = side(shape_.window.columns) * pixel;
    return {.data = images.data<T>(),
            .starts = Digits(rows_.axis.out, columns_.axis.out,
                             {side(shape_.window.rows) * row, rows_.pixel_step * row,
                              columns_.pixel_step * pixel},
                             rows_.first_pixel * row + columns_.first_pixel * pixel),
            .rows = int(window().out_pixels()),
            .columns = width()};
  }

  ConvShape shape_;
  bool is_backwards_;
  Phase rows_, columns_;
};

}  // namespace reel::kernels::gpu
