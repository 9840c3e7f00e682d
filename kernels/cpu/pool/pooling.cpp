#include "reel/kernels/pooling.h"

#include <algorithm>
#include <utility>

#include "reel/core/visit_dtype.h"

#include "cpu/conv/taps.h"
#include "cpu/pool/max_pooling.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Calls `body(begin, end)` on ranges of output pixels.
template <class Body>
void pool(const Cpu& cpu, const Window& window, std::int64_t channels, const Body& body) {
  parallel_ranges(cpu.threads, window.out_pixels(), window.taps() * channels, body);
}

// The same for a body that adds to dx. Windows may overlap, so a task takes whole images. Rows are
// cleared just ahead of the windows, and are then still in the cache.
template <class T, class Body>
void spread(const Cpu& cpu, const Window& window, const Tensor& gradient, const Body& body) {
  T* dx = gradient.data<T>();
  const std::int64_t row_size = window.columns.in * gradient.size(1);
  const WindowAxis& rows = window.rows;
  const auto on_images = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t image = begin; image < end; ++image) {
      T* cleared = dx + image * rows.in * row_size;
      for (std::int64_t row = 0; row < rows.out; ++row) {
        const std::int64_t reach =
            row + 1 < rows.out ? row * rows.stride - rows.padding + rows.size : rows.in;
        T* needed = dx + (image * rows.in + std::min(reach, rows.in)) * row_size;
        std::fill(std::exchange(cleared, needed), needed, T(0));
        const std::int64_t first = (image * rows.out + row) * window.columns.out;
        body(first, first + window.columns.out);
      }
    }
  };
  parallel_ranges(cpu.threads, window.batch, rows.in * row_size, on_images);
}

// Calls `body(a tap's share of the average, offset in y, offset in x)`, vectorised.
template <class T, class Body>
void for_each_share(const Window& window, std::int64_t channels, std::int64_t begin,
                    std::int64_t end, const Body& body) {
  vectorized([=, share = T(1) / static_cast<T>(window.taps())] {
    for_each_window(window, begin, end, [&](std::int64_t pixel, const Taps& taps) {
      taps.for_each([&](std::int64_t, std::int64_t source) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < channels; ++c)
          body(share, pixel * channels + c, source * channels + c);
      });
    });
  });
}

// Whether each input is in exactly one window.
bool is_tiled(const WindowAxis& axis) {
  return axis.stride == axis.size && axis.padding == 0 && axis.out * axis.size == axis.in;
}

}  // namespace

void run(const Cpu& cpu, const MaxPool& max) {
  visit_floating(max.x.dtype(), [&]<class T>(T) {
    const MaxPooling<T> pooling{max.window, max.x.size(1), max.x.data<T>(), max.y.data<T>(),
                                max.winners.data<std::int32_t>()};
    pool(cpu, max.window, pooling.channels, [&](std::int64_t begin, std::int64_t end) {
      MaxPoolers<T>::get().forward(pooling, max.masks, begin, end);
    });
  });
}

void run(const Cpu& cpu, const MaxPoolGradient& max) {
  visit_floating(max.dx.dtype(), [&]<class T>(T) {
    const MaxPooling<T> pooling{max.window, max.dx.size(1), max.dx.data<T>(), max.dy.data<T>(),
                                max.winners.data<std::int32_t>()};
    const bool overwrite = is_tiled(max.window.rows) && is_tiled(max.window.columns);
    const auto on_pixels = [&, backward = MaxPoolers<T>::get().backward](std::int64_t begin,
                                                                         std::int64_t end) {
      backward(pooling, overwrite, begin, end);
    };
    if (overwrite) return pool(cpu, max.window, pooling.channels, on_pixels);
    spread<T>(cpu, max.window, max.dx, on_pixels);
  });
}

void run(const Cpu& cpu, const AvgPool& average) {
  visit_floating(average.x.dtype(), [&]<class T>(T) {
    T* y = average.y.data<T>();
    const T* x = average.x.data<T>();
    const std::int64_t channels = average.x.size(1);
    pool(cpu, average.window, channels, [&](std::int64_t begin, std::int64_t end) {
      std::fill(y + begin * channels, y + end * channels, T(0));
      for_each_share<T>(
          average.window, channels, begin, end,
          [=](T share, std::int64_t out, std::int64_t in) { y[out] += share * x[in]; });
    });
  });
}

void run(const Cpu& cpu, const AvgPoolGradient& average) {
  visit_floating(average.dx.dtype(), [&]<class T>(T) {
    T* dx = average.dx.data<T>();
    const T* dy = average.dy.data<T>();
    const std::int64_t channels = average.dx.size(1);
    spread<T>(cpu, average.window, average.dx, [&](std::int64_t begin, std::int64_t end) {
      for_each_share<T>(
          average.window, channels, begin, end,
          [=](T share, std::int64_t out, std::int64_t in) { dx[in] += share * dy[out]; });
    });
  });
}

}  // namespace reel::kernels
