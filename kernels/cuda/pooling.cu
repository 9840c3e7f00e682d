// One thread makes each element. Channels are last in memory, so a warp's accesses are coalesced.
#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"
#include "reel/kernels/pooling.h"

#include "grid.cuh"
#include "window.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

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
    for_each_reader(window, i / channels, [&](std::int64_t tap, std::int64_t output) {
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
    for_each_reader(window, i / channels, [&](std::int64_t, std::int64_t output) {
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
