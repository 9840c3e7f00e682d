// One thread makes each pack of channels. Those are last in memory, so accesses are coalesced.
#include "reel/kernels/math.h"
#include "reel/kernels/pooling.h"

#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/packs.cuh"
#include "cuda/runtime/window.cuh"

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

template <class T, int Size>
__global__ void max_pool(T* y, std::int32_t* winners, const T* x, Window window,
                         std::int64_t channels, bool masks) {
  for (const std::int64_t pack : grid_indices(window.out_pixels() * channels / Size)) {
    const std::int64_t i = pack * Size;
    const std::int64_t channel = i % channels;
    Pack<T, Size> best{};
    Pack<std::int32_t, Size> winner{};
    bool is_first = true;
    for_each_source(window, i / channels, [&](std::int64_t tap, std::int64_t input) {
      const Pack<T, Size> candidate = load<Size>(x + input * channels + channel);
      for (int j = 0; j < Size; ++j) {
        if (!is_first && !math::beats(candidate.values[j], best.values[j])) continue;
        best.values[j] = candidate.values[j];
        winner.values[j] = static_cast<std::int32_t>(tap);
      }
      is_first = false;
    });
    for (int j = 0; j < Size; ++j) {
      if (masks && best.values[j] == 0) winner.values[j] = -1;
    }
    store(y + i, best);
    if (winners != nullptr) store(winners + i, winner);
  }
}

template <class T, int Size>
__global__ void max_pool_gradient(T* dx, const T* dy, const std::int32_t* winners, Window window,
                                  std::int64_t channels) {
  for (const std::int64_t pack : grid_indices(window.in_pixels() * channels / Size)) {
    const std::int64_t i = pack * Size;
    const std::int64_t channel = i % channels;
    Pack<T, Size> sum{};
    for_each_window(window, i / channels, [&](std::int64_t tap, std::int64_t output) {
      const auto winner = load<Size>(winners + output * channels + channel);
      const Pack<T, Size> term = load<Size>(dy + output * channels + channel);
      for (int j = 0; j < Size; ++j) sum.values[j] += winner.values[j] == tap ? term.values[j] : 0;
    });
    store(dx + i, sum);
  }
}

/// Backwards, `out` is dx, and the pixels that it averages are those of the windows that hold it.
template <class T, int Size>
__global__ void avg_pool(T* out, std::int64_t count, const T* in, Window window,
                         std::int64_t channels, bool backwards) {
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const std::int64_t i = pack * Size;
    const std::int64_t channel = i % channels;
    Pack<T, Size> sum{};
    const auto add = [&](std::int64_t, std::int64_t pixel) {
      const Pack<T, Size> term = load<Size>(in + pixel * channels + channel);
      for (int j = 0; j < Size; ++j) sum.values[j] += term.values[j];
    };
    if (backwards) {
      for_each_window(window, i / channels, add);
    } else {
      for_each_source(window, i / channels, add);
    }
    for (int j = 0; j < Size; ++j) sum.values[j] /= T(window.taps());
    store(out + i, sum);
  }
}

void average(const Cuda& cuda, const Tensor& out, const Tensor& in, const Window& window,
             bool backwards) {
  visit_packs(out.size(1), {out, in}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, avg_pool<T, Size>, thread_for_each(out.numel() / Size), out.data<T>(), out.numel(),
          in.data<T>(), window, out.size(1), backwards);
  });
}

}  // namespace

void run(const Cuda& cuda, const MaxPool& pool) {
  const std::int64_t channels = pool.y.size(1);
  visit_packs(channels, {pool.y, pool.x, pool.winners}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, max_pool<T, Size>, thread_for_each(pool.y.numel() / Size), pool.y.data<T>(),
          pool.winners.data<std::int32_t>(), pool.x.data<T>(), pool.window, channels, pool.masks);
  });
}

void run(const Cuda& cuda, const MaxPoolGradient& pool) {
  const std::int64_t channels = pool.dx.size(1);
  visit_packs(channels, {pool.dx, pool.dy, pool.winners}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, max_pool_gradient<T, Size>, thread_for_each(pool.dx.numel() / Size),
          pool.dx.data<T>(), pool.dy.data<T>(), pool.winners.data<std::int32_t>(), pool.window,
          channels);
  });
}

void run(const Cuda& cuda, const AvgPool& pool) {
  average(cuda, pool.y, pool.x, pool.window, /*backwards=*/false);
}

void run(const Cuda& cuda, const AvgPoolGradient& pool) {
  average(cuda, pool.dx, pool.dy, pool.window, /*backwards=*/true);
}

}  // namespace reel::kernels
