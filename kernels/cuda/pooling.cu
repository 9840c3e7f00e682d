// One thread makes each element. Channels are last in memory, so a warp's accesses are coalesced.
#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"
#include "reel/kernels/pooling.h"

#include "grid.cuh"
#include "window.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Calls visit(tap, output) for each window that holds an input pixel. Without dilation those are
/// neighbours, so a large window costs no more than a small one.
template <class Visit>
__device__ void for_each_window(const Window& window, std::int64_t input, const Visit& visit) {
  const auto holders = [](const WindowAxis& axis, std::int64_t position) {
    const std::int64_t padded = position + axis.padding;
    const std::int64_t first = padded < axis.size ? 0 : (padded - axis.size) / axis.stride + 1;
    return Indices{first, std::min(padded / axis.stride + 1, axis.out), 1};
  };
  const auto tap = [](const WindowAxis& axis, std::int64_t position, std::int64_t holder) {
    return position + axis.padding - holder * axis.stride;
  };
  const Pixel pixel = input_pixel(window, input);
  const Indices columns = holders(window.columns, pixel.column);
  for (const std::int64_t row : holders(window.rows, pixel.row)) {
    for (const std::int64_t column : columns) {
      visit(tap(window.rows, pixel.row, row) * window.columns.size +
                tap(window.columns, pixel.column, column),
            output_number(window, {pixel.image, row, column}));
    }
  }
}

template <class T>
__global__ void max_pool(T* y, std::int32_t* winners, const T* x, Window window,
                         std::int64_t channels) {
  for (const std::int64_t i : grid_indices(window.out_pixels() * channels)) {
    const std::int64_t channel = i % channels;
    T best = 0;
    std::int32_t winner = -1;
    for_each_source(window, i / channels, [&](std::int64_t tap, std::int64_t input) {
      const T candidate = x[input * channels + channel];
      if (winner >= 0 && !math::beats(candidate, best)) return;
      best = candidate;
      winner = static_cast<std::int32_t>(tap);
    });
    y[i] = best;
    winners[i] = winner;
  }
}

template <class T>
__global__ void max_pool_gradient(T* dx, const T* dy, const std::int32_t* winners, Window window,
                                  std::int64_t channels) {
  for (const std::int64_t i : grid_indices(window.in_pixels() * channels)) {
    const std::int64_t channel = i % channels;
    T sum = 0;
    for_each_window(window, i / channels, [&](std::int64_t tap, std::int64_t output) {
      if (winners[output * channels + channel] == tap) sum += dy[output * channels + channel];
    });
    dx[i] = sum;
  }
}

template <class T>
__global__ void avg_pool(T* y, const T* x, Window window, std::int64_t channels) {
  for (const std::int64_t i : grid_indices(window.out_pixels() * channels)) {
    const std::int64_t channel = i % channels;
    T sum = 0;
    for_each_source(window, i / channels, [&](std::int64_t, std::int64_t input) {
      sum += x[input * channels + channel];
    });
    y[i] = sum / T(window.taps());
  }
}

template <class T>
__global__ void avg_pool_gradient(T* dx, const T* dy, Window window, std::int64_t channels) {
  for (const std::int64_t i : grid_indices(window.in_pixels() * channels)) {
    const std::int64_t channel = i % channels;
    T sum = 0;
    for_each_window(window, i / channels, [&](std::int64_t, std::int64_t output) {
      sum += dy[output * channels + channel];
    });
    dx[i] = sum / T(window.taps());
  }
}

}  // namespace

void run(const Cuda& cuda, const MaxPool& pool) {
  visit_floating(pool.y.dtype(), [&]<class T>(T) {
    start(cuda, max_pool<T>, thread_for_each(pool.y.numel()), pool.y.data<T>(),
          pool.winners.data<std::int32_t>(), pool.x.data<T>(), pool.window, pool.y.size(1));
  });
}

void run(const Cuda& cuda, const MaxPoolGradient& pool) {
  visit_floating(pool.dx.dtype(), [&]<class T>(T) {
    start(cuda, max_pool_gradient<T>, thread_for_each(pool.dx.numel()), pool.dx.data<T>(),
          pool.dy.data<T>(), pool.winners.data<std::int32_t>(), pool.window, pool.dx.size(1));
  });
}

void run(const Cuda& cuda, const AvgPool& pool) {
  visit_floating(pool.y.dtype(), [&]<class T>(T) {
    start(cuda, avg_pool<T>, thread_for_each(pool.y.numel()), pool.y.data<T>(), pool.x.data<T>(),
          pool.window, pool.y.size(1));
  });
}

void run(const Cuda& cuda, const AvgPoolGradient& pool) {
  visit_floating(pool.dx.dtype(), [&]<class T>(T) {
    start(cuda, avg_pool_gradient<T>, thread_for_each(pool.dx.numel()), pool.dx.data<T>(),
          pool.dy.data<T>(), pool.window, pool.dx.size(1));
  });
}

}  // namespace reel::kernels
