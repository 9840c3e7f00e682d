#include "cpu/runtime/boxes.h"

#include <algorithm>

#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {

template <class T>
Boxes<T>::Axis::Axis(const WindowAxis& window, std::int64_t most, bool framed)
    : window(window),
      outputs(even_block(window.out, std::max<std::int64_t>(most, 1))),
      out_step(window.stride),
      tap_step(window.dilation) {
  // Taps that lie far apart are copied one by one, so no frame is larger than the patches.
  if (framed && length(outputs) > outputs * window.size) {
    out_step = window.size;
    tap_step = 1;
  }
  extent = framed ? length(outputs) : window.in;
}

template <class T>
std::int64_t Boxes<T>::Axis::source(std::int64_t first, std::int64_t place) const {
  if (!is_dense()) return window.source(first + place / window.size, place % window.size);
  const std::int64_t input = first * window.stride - window.padding + place;
  return input >= 0 && input < window.in ? input : -1;
}

template <class T>
Boxes<T>::Boxes(const ConvShape& shape, std::int64_t most_pixels, int threads, Scratch& scratch,
                std::int64_t sharers)
    : framed_(shape.window.rows.padding > 0 || shape.window.columns.padding > 0),
      batch_(shape.window.batch),
      channels_(shape.in_channels),
      group_channels_(shape.in_channels / shape.groups),
      columns_(shape.window.columns, most_pixels, framed_),
      rows_(shape.window.rows, most_pixels / shape.window.columns.out, framed_),
      images_(std::clamp<std::int64_t>(most_pixels / (rows_.window.out * columns_.window.out), 1,
                                       std::max<std::int64_t>(batch_, 1))) {
  pixel_offsets_ = scratch.add<std::int64_t>(images_ * rows_.outputs * columns_.outputs);
  tap_offsets_ = scratch.add<std::int64_t>(shape.window.taps() * group_channels_);
  frames_ = scratch.add<T>(framed_ ? images_ * rows_.extent * columns_.extent * channels_ : 0,
                           workers_for(threads, count() * sharers));
}

template <class T>
void Boxes<T>::prepare(std::byte* workspace) const {
  const auto offset = [&](std::int64_t row, std::int64_t column) {
    return (row * columns_.extent + column) * channels_;
  };
  std::int64_t* pixel = pixel_offsets_.in(workspace);
  for (std::int64_t image = 0; image < images_; ++image) {
    for (std::int64_t i = 0; i < rows_.outputs; ++i) {
      for (std::int64_t j = 0; j < columns_.outputs; ++j) {
        *pixel++ = offset(image * rows_.extent + i * rows_.out_step, j * columns_.out_step);
      }
    }
  }
  std::int64_t* tap = tap_offsets_.in(workspace);
  for (std::int64_t i = 0; i < rows_.window.size; ++i) {
    for (std::int64_t j = 0; j < columns_.window.size; ++j) {
      for (std::int64_t c = 0; c < group_channels_; ++c) {
        *tap++ = offset(i * rows_.tap_step, j * columns_.tap_step) + c;
      }
    }
  }
}

template <class T>
auto Boxes<T>::open(std::int64_t box, const T* x, std::byte* workspace, int worker) const -> Box {
  const WindowAxis& down = rows_.window;
  const WindowAxis& across = columns_.window;
  const std::int64_t left = box % columns_.parts() * columns_.outputs;
  const std::int64_t top = box / columns_.parts() % rows_.parts() * rows_.outputs;
  const std::int64_t first_image = box / columns_.parts() / rows_.parts() * images_;
  const std::int64_t columns = std::min(columns_.outputs, across.out - left);
  const std::int64_t rows = std::min(rows_.outputs, down.out - top);
  const std::int64_t images = std::min(images_, batch_ - first_image);
  const auto input_row = [&](std::int64_t image, std::int64_t row) {
    return x + ((first_image + image) * down.in + row) * across.in * channels_;
  };

  T* frame = frames_.in(workspace, worker);
  for (std::int64_t image = 0; framed_ && image < images; ++image) {
    for (std::int64_t place = 0; place < rows_.length(rows); ++place) {
      const std::int64_t row = rows_.source(top, place);
      frame_row(row < 0 ? nullptr : input_row(image, row), left, columns,
                frame + (image * rows_.extent + place) * columns_.extent * channels_);
    }
  }
  const T* inputs =
      framed_ ? frame : input_row(0, top * down.stride) + left * across.stride * channels_;
  return {.first = (first_image * down.out + top) * across.out + left,
          .pixels = images * rows * columns,
          .patches = {inputs, pixel_offsets_.in(workspace), tap_offsets_.in(workspace)}};
}

// A null row lies in the padding.
template <class T>
void Boxes<T>::frame_row(const T* row, std::int64_t left, std::int64_t columns, T* to) const {
  const std::int64_t length = columns_.length(columns);
  std::fill_n(to, length * channels_, T(0));
  for (std::int64_t place = 0; row != nullptr && place < length;) {
    const std::int64_t column = columns_.source(left, place);
    const bool is_run = column >= 0 && columns_.is_dense();
    const std::int64_t count = is_run ? std::min(length - place, columns_.window.in - column) : 1;
    if (column >= 0)
      std::copy_n(row + column * channels_, count * channels_, to + place * channels_);
    place += count;
  }
}

template class Boxes<float>;
template class Boxes<double>;

}  // namespace reel::kernels::cpu
