#include "reel/kernels/pooling.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"

#include "cpu/parallel.h"
#include "cpu/taps.h"
#include "cpu/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Calls `body(first, count)` on runs of channels. The count is a constant, so a run's values can
// stay in registers from tap to tap.
template <class Body>
void for_each_run(std::int64_t channels, const Body& body) {
  std::int64_t first = 0;
  const auto take = [&](auto count) {
    for (; first + count <= channels; first += count) body(first, count);
  };
  take(std::integral_constant<int, 32>());
  take(std::integral_constant<int, 16>());
  take(std::integral_constant<int, 4>());
  take(std::integral_constant<int, 1>());
}

// Calls `body(taps, at, channel, count)` for runs of channels, where `at` is the offset in y.
template <class Body>
void pool(const Cpu& cpu, const Window& window, std::int64_t channels, const Body& body) {
  const auto on_pixels = [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for_each_window(window, begin, end, [&](std::int64_t pixel, const Taps& taps) {
        for_each_run(channels, [&](std::int64_t first, auto count) {
          body(taps, pixel * channels + first, first, count);
        });
      });
    });
  };
  parallel_ranges(cpu.threads, window.out_pixels(), window.taps() * channels, on_pixels);
}

// dx = the sum of `share(offset in dy, tap)`. Windows may overlap, so a task takes whole images.
// Rows are cleared just ahead of the windows, and are then still in the cache.
template <class T, class Share>
void spread(const Cpu& cpu, const Window& window, const Tensor& gradient, const Share& share) {
  T* dx = gradient.data<T>();
  const std::int64_t channels = gradient.size(1);
  const std::int64_t row_size = window.columns.in * channels;
  const auto on_line = [=](std::int64_t line) {
    const std::int64_t first = line * window.columns.out;
    for_each_window(window, first, first + window.columns.out, [&](auto pixel, const Taps& taps) {
      for_each_run(channels, [&](std::int64_t channel, auto count) {
        const std::int64_t at = pixel * channels + channel;
        taps.for_each([&](std::int64_t tap, std::int64_t source) {
          T* to = dx + source * channels + channel;
          REEL_INDEPENDENT
          REEL_AS_LOOP
          for (int c = 0; c < count.value; ++c)
            to[c] += share(at + c, static_cast<std::int32_t>(tap));
        });
      });
    });
  };
  const WindowAxis& rows = window.rows;
  const auto on_images = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t image = begin; image < end; ++image) {
      T* cleared = dx + image * rows.in * row_size;
      for (std::int64_t row = 0; row < rows.out; ++row) {
        const std::int64_t reach =
            row + 1 < rows.out ? row * rows.stride - rows.padding + rows.size : rows.in;
        T* needed = dx + (image * rows.in + std::min(reach, rows.in)) * row_size;
        std::fill(std::exchange(cleared, needed), needed, T(0));
        vectorized([=] { on_line(image * rows.out + row); });
      }
    }
  };
  parallel_ranges(cpu.threads, window.batch, rows.in * row_size, on_images);
}

}  // namespace

void run(const Cpu& cpu, const MaxPool& max) {
  visit_floating(max.x.dtype(), [&]<class T>(T) {
    T* y = max.y.data<T>();
    auto* winners = max.winners.data<std::int32_t>();
    const T* x = max.x.data<T>();
    const std::int64_t channels = max.x.size(1);
    const std::int32_t no_winner = max.masks ? -1 : 0;
    const auto on_run = [=](const Taps& taps, std::int64_t at, std::int64_t first, auto count) {
      T best[count.value];
      std::int32_t winner[count.value];
      std::fill_n(best, count.value, -std::numeric_limits<T>::infinity());
      std::fill_n(winner, count.value, static_cast<std::int32_t>(taps.first_tap()));
      taps.for_each([&](std::int64_t tap, std::int64_t source) {
        const T* from = x + source * channels + first;
        REEL_INDEPENDENT
        REEL_AS_LOOP
        for (int c = 0; c < count.value; ++c) {
          const T value = from[c];
          const T so_far = best[c];
          // As a bit mask, since a choice would become a masked store, which is slow on AMD.
          const std::int32_t wins = math::beats(value, so_far) ? -1 : 0;
          winner[c] = (static_cast<std::int32_t>(tap) & wins) | (winner[c] & ~wins);
          const T larger = so_far < value ? value : so_far;
          best[c] = math::is_nan(value) ? value : larger;
        }
      });
      REEL_INDEPENDENT
      REEL_AS_LOOP
      for (int c = 0; c < count.value; ++c) {
        y[at + c] = best[c];
        winners[at + c] = winner[c] | (best[c] == 0 ? no_winner : 0);
      }
    };
    pool(cpu, max.window, channels, on_run);
  });
}

void run(const Cpu& cpu, const MaxPoolGradient& max) {
  visit_floating(max.dx.dtype(), [&]<class T>(T) {
    const T* dy = max.dy.data<T>();
    const auto* winners = max.winners.data<std::int32_t>();
    spread<T>(cpu, max.window, max.dx, [=](std::int64_t i, std::int32_t tap) {
      const T gradient = dy[i];
      return winners[i] == tap ? gradient : T(0);
    });
  });
}

void run(const Cpu& cpu, const AvgPool& average) {
  visit_floating(average.x.dtype(), [&]<class T>(T) {
    T* y = average.y.data<T>();
    const T* x = average.x.data<T>();
    const std::int64_t channels = average.x.size(1);
    const T weight = T(1) / static_cast<T>(average.window.taps());
    const auto on_run = [=](const Taps& taps, std::int64_t at, std::int64_t first, auto count) {
      T sum[count.value] = {};
      taps.for_each([&](std::int64_t, std::int64_t source) {
        REEL_AS_LOOP
        for (int c = 0; c < count.value; ++c) sum[c] += weight * x[source * channels + first + c];
      });
      std::copy_n(sum, count.value, y + at);
    };
    pool(cpu, average.window, channels, on_run);
  });
}

void run(const Cpu& cpu, const AvgPoolGradient& average) {
  visit_floating(average.dx.dtype(), [&]<class T>(T) {
    const T* dy = average.dy.data<T>();
    const T weight = T(1) / static_cast<T>(average.window.taps());
    spread<T>(cpu, average.window, average.dx,
              [=](std::int64_t i, std::int32_t) { return weight * dy[i]; });
  });
}

}  // namespace reel::kernels
