// One thread makes each pack of channels. Those are last in memory, so accesses are coalesced.
#include "reel/kernels/math.h"
#include "reel/kernels/pooling.h"

#include "cuda/runtime/divisor.cuh"
#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/packs.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Which pixels the windows connect, for a kernel that has a thread for each pack of `made`.
/// Pixels are numbered through the whole batch, and taps in row-major order.
class Windows {
 public:
  struct Place {
    std::int64_t image, row, column, channel;
  };

  Windows(const Window& window, const Tensor& made, bool makes_inputs)
      : window_(window),
        count_(made.numel()),
        channels_(made.size(1)),
        columns_(makes_inputs ? window.columns.in : window.columns.out),
        rows_(makes_inputs ? window.rows.in : window.rows.out),
        row_stride_(window.rows.stride),
        column_stride_(window.columns.stride) {}

  __device__ std::int64_t count() const { return count_; }
  __device__ std::int64_t taps() const { return window_.taps(); }

  /// Calls visit(tap, offset) for each input that the output at offset i reads.
  template <class Visit>
  __device__ void for_each_source(std::int64_t i, const Visit& visit) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    const Place at = place_of(i);
    for (std::int64_t down = 0; down < rows.size; ++down) {
      const std::int64_t row = rows.source(at.row, down);
      for (std::int64_t across = 0; row >= 0 && across < columns.size; ++across) {
        const std::int64_t column = columns.source(at.column, across);
        if (column < 0) continue;
        visit(down * columns.size + across, offset(at, rows.in, row, columns.in, column));
      }
    }
  }

  /// Calls visit(tap, offset) for each output whose window holds the input at offset i. Those are
  /// neighbours, so a large window costs no more than a small one.
  template <class Visit>
  __device__ void for_each_holder(std::int64_t i, const Visit& visit) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    const auto holders = [](const WindowAxis& axis, const Divisor<std::int64_t>& stride,
                            std::int64_t position) {
      const std::int64_t padded = position + axis.padding;
      const std::int64_t first =
          padded < axis.size ? 0 : stride.divide(padded - axis.size).quotient + 1;
      return Indices{first, std::min(stride.divide(padded).quotient + 1, axis.out), 1};
    };
    const auto tap = [](const WindowAxis& axis, std::int64_t position, std::int64_t holder) {
      return position + axis.padding - holder * axis.stride;
    };
    const Place at = place_of(i);
    const Indices across = holders(columns, column_stride_, at.column);
    for (const std::int64_t row : holders(rows, row_stride_, at.row)) {
      for (const std::int64_t column : across) {
        visit(tap(rows, at.row, row) * columns.size + tap(columns, at.column, column),
              offset(at, rows.out, row, columns.out, column));
      }
    }
  }

 private:
  __device__ Place place_of(std::int64_t i) const {
    const auto channel = channels_.divide(i);
    const auto column = columns_.divide(channel.quotient);
    const auto row = rows_.divide(column.quotient);
    return {row.quotient, row.rest, column.rest, channel.rest};
  }
  __device__ std::int64_t offset(const Place& at, std::int64_t height, std::int64_t row,
                                 std::int64_t width, std::int64_t column) const {
    return ((at.image * height + row) * width + column) * channels_.value() + at.channel;
  }

  Window window_;
  std::int64_t count_;
  Divisor<std::int64_t> channels_, columns_, rows_, row_stride_, column_stride_;
};

template <class T, int Size>
__global__ void max_pool(T* y, std::int32_t* winners, const T* x, Windows windows, bool masks) {
  for (const std::int64_t pack : grid_indices(windows.count() / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> best{};
    Pack<std::int32_t, Size> winner{};
    bool is_first = true;
    windows.for_each_source(i, [&](std::int64_t tap, std::int64_t input) {
      const Pack<T, Size> candidate = load<Size>(x + input);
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
__global__ void max_pool_gradient(T* dx, const T* dy, const std::int32_t* winners,
                                  Windows windows) {
  for (const std::int64_t pack : grid_indices(windows.count() / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> sum{};
    windows.for_each_holder(i, [&](std::int64_t tap, std::int64_t output) {
      const auto winner = load<Size>(winners + output);
      const Pack<T, Size> term = load<Size>(dy + output);
      for (int j = 0; j < Size; ++j) sum.values[j] += winner.values[j] == tap ? term.values[j] : 0;
    });
    store(dx + i, sum);
  }
}

/// Backwards, `out` is dx, and the pixels that it averages are those of the windows that hold it.
template <class T, int Size>
__global__ void avg_pool(T* out, const T* in, Windows windows, bool backwards) {
  for (const std::int64_t pack : grid_indices(windows.count() / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> sum{};
    const auto add = [&](std::int64_t, std::int64_t offset) {
      const Pack<T, Size> term = load<Size>(in + offset);
      for (int j = 0; j < Size; ++j) sum.values[j] += term.values[j];
    };
    if (backwards) {
      windows.for_each_holder(i, add);
    } else {
      windows.for_each_source(i, add);
    }
    for (int j = 0; j < Size; ++j) sum.values[j] /= T(windows.taps());
    store(out + i, sum);
  }
}

void average(const Cuda& cuda, const Tensor& out, const Tensor& in, const Window& window,
             bool backwards) {
  visit_packs(out.size(1), {out, in}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, avg_pool<T, Size>, thread_for_each(out.numel() / Size), out.data<T>(), in.data<T>(),
          Windows(window, out, backwards), backwards);
  });
}

}  // namespace

void run(const Cuda& cuda, const MaxPool& pool) {
  const std::int64_t channels = pool.y.size(1);
  visit_packs(channels, {pool.y, pool.x, pool.winners}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, max_pool<T, Size>, thread_for_each(pool.y.numel() / Size), pool.y.data<T>(),
          pool.winners.data<std::int32_t>(), pool.x.data<T>(), Windows(pool.window, pool.y, false),
          pool.masks);
  });
}

void run(const Cuda& cuda, const MaxPoolGradient& pool) {
  const std::int64_t channels = pool.dx.size(1);
  visit_packs(channels, {pool.dx, pool.dy, pool.winners}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, max_pool_gradient<T, Size>, thread_for_each(pool.dx.numel() / Size),
          pool.dx.data<T>(), pool.dy.data<T>(), pool.winners.data<std::int32_t>(),
          Windows(pool.window, pool.dx, true));
  });
}

void run(const Cuda& cuda, const AvgPool& pool) {
  average(cuda, pool.y, pool.x, pool.window, /*backwards=*/false);
}

void run(const Cuda& cuda, const AvgPoolGradient& pool) {
  average(cuda, pool.dx, pool.dy, pool.window, /*backwards=*/true);
}

}  // namespace reel::kernels
