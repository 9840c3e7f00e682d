#include "reel/kernels/pooling.h"

#include <algorithm>
#include <limits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"

#include "cpu/parallel.h"
#include "cpu/taps.h"
#include "cpu/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Calls `body(out, in, tap, is_first)` for each tap that lies inside the image, with the offsets
// of the two pixels.
template <class Body>
void for_each_pair(const Window& window, std::int64_t channels, std::int64_t begin,
                   std::int64_t end, const Body& body) {
  vectorized([=] {
    for (std::int64_t pixel = begin; pixel < end; ++pixel) {
      bool is_first = true;
      for_each_tap(window, pixel, [&](std::int64_t tap, std::int64_t source) {
        if (source < 0) return;
        body(pixel * channels, source * channels, static_cast<std::int32_t>(tap), is_first);
        is_first = false;
      });
    }
  });
}

template <class Body>
void pool(const Cpu& cpu, const Window& window, std::int64_t channels, const Body& body) {
  parallel_ranges(cpu.threads, window.out_pixels(), window.taps() * channels,
                  [&](std::int64_t begin, std::int64_t end) {
                    for_each_pair(window, channels, begin, end, body);
                  });
}

// dx = the sum of `share(out + c, tap)`. Windows may overlap, so a task takes whole images.
template <class T, class Share>
void spread(const Cpu& cpu, const Window& window, const Tensor& gradient, const Share& share) {
  T* dx = gradient.data<T>();
  const std::int64_t channels = gradient.size(1);
  const std::int64_t image_size = window.rows.in * window.columns.in * channels;
  const std::int64_t outputs = window.rows.out * window.columns.out;
  parallel_ranges(cpu.threads, window.batch, image_size, [&](std::int64_t begin, std::int64_t end) {
    std::fill(dx + begin * image_size, dx + end * image_size, T(0));
    for_each_pair(window, channels, begin * outputs, end * outputs,
                  [=](std::int64_t out, std::int64_t in, std::int32_t tap, bool) {
                    REEL_INDEPENDENT
                    for (std::int64_t c = 0; c < channels; ++c) dx[in + c] += share(out + c, tap);
                  });
  });
}

}  // namespace

void run(const Cpu& cpu, const MaxPool& max) {
  visit_floating(max.x.dtype(), [&]<class T>(T) {
    T* y = max.y.data<T>();
    auto* winners = max.winners.data<std::int32_t>();
    const T* x = max.x.data<T>();
    const std::int64_t channels = max.x.size(1);
    pool(cpu, max.window, channels,
         [=](std::int64_t out, std::int64_t in, std::int32_t tap, bool is_first) {
           if (is_first) {
             std::copy_n(x + in, channels, y + out);
             std::fill_n(winners + out, channels, tap);
             return;
           }
           REEL_INDEPENDENT
           for (std::int64_t c = 0; c < channels; ++c) {
             const T best = y[out + c];
             const std::int32_t winner = winners[out + c];
             // As a bit mask, since a choice would become a masked store, which is slow on AMD.
             const std::int32_t wins = math::beats(x[in + c], best) ? -1 : 0;
             winners[out + c] = (tap & wins) | (winner & ~wins);
             y[out + c] = std::isnan(x[in + c]) ? x[in + c] : std::max(best, x[in + c]);
           }
         });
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
    pool(cpu, average.window, channels,
         [=](std::int64_t out, std::int64_t in, std::int32_t, bool is_first) {
           if (is_first) std::fill_n(y + out, channels, T(0));
           REEL_INDEPENDENT
           for (std::int64_t c = 0; c < channels; ++c) y[out + c] += weight * x[in + c];
         });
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
