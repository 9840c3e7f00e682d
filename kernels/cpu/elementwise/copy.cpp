#include <algorithm>
#include <cstring>

#include "reel/core/convert.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/elementwise.h"

#include "cpu/gemm/panels.h"
#include "cpu/runtime/runs.h"
#include "cpu/runtime/streaming.h"

namespace reel::kernels {
namespace {

using namespace cpu;

constexpr std::int64_t side = 64;  // of a tile in a transposing copy

template <class To, class From>
void copy_runs(int threads, const Walk& walk, To* to, const From* from) {
  const std::int64_t to_stride = walk.strides[0][0];
  const std::int64_t from_stride = walk.strides[1][0];
  parallel_runs<2>(threads, walk, [=](const std::int64_t* at, std::int64_t count) {
    To* out = to + at[0];
    const From* in = from + at[1];
    for (std::int64_t i = 0; i < count; ++i) {
      out[i * to_stride] = convert<To>(in[i * from_stride]);
    }
  });
}

// to[run, i] = from[i, run], by way of the panels that a product would make.
void transpose_in_panels(float* to, std::int64_t to_stride, const float* from,
                         std::int64_t from_stride, std::int64_t runs, std::int64_t length,
                         bool streams) {
  const Panels<float> panels = Panels<float>::get();
  const auto write = [streams](float* out, const float* in, std::int64_t count) {
    if (streams) return stream(out, in, count * sizeof(float));
    std::copy_n(in, count, out);
  };
  alignas(64) float tile[side * side];
  for (std::int64_t first = 0; first < length; first += panels.width) {
    const std::int64_t count = std::min(panels.width, length - first);
    const PanelMatrix<float> turned =
        panels.pack({from + first * from_stride, 1, from_stride}, runs, count, tile);
    if (to_stride == count && turned.row_stride == count) {
      write(to + first, tile, runs * count);
      continue;
    }
    for (std::int64_t run = 0; run < runs; ++run)
      write(to + run * to_stride + first, turned.from_depth(run).data, count);
  }
  if (streams) finish_streaming();
}

// The same for any type, in tiles that use each cache line of both in full.
template <class T>
void transpose_band(T* to, std::int64_t to_stride, const T* from, std::int64_t from_stride,
                    std::int64_t runs, std::int64_t length, bool streams) {
  if constexpr (std::is_same_v<T, float>) {
    if (runs >= 8 && length >= 8)
      return transpose_in_panels(to, to_stride, from, from_stride, runs, length, streams);
  }
  constexpr std::int64_t line = 16;
  for (std::int64_t first = 0; first < length; first += line) {
    const std::int64_t end = std::min(first + line, length);
    for (std::int64_t run = 0; run < runs; ++run) {
      for (std::int64_t i = first; i < end; ++i)
        to[run * to_stride + i] = from[i * from_stride + run];
    }
  }
}

// The destination runs along dimension 0 and the source along `across`.
template <class T>
void copy_transposing(int threads, const Walk& walk, int across, T* to, const T* from) {
  Walk bands = walk;  // one step for each band of `side` destination runs
  bands.sizes[0] = 1;
  bands.sizes[across] = ceil_div(walk.sizes[across], side);
  bands.count = walk.count / walk.sizes[0] / walk.sizes[across] * bands.sizes[across];
  bands.strides[0][across] *= side;
  bands.strides[1][across] *= side;
  bands.strides[2][across] = side;  // a third "offset" tells where along `across` a band starts

  const std::int64_t length = walk.sizes[0];
  const std::int64_t to_stride = walk.strides[0][across];
  const std::int64_t from_stride = walk.strides[1][0];
  const bool streams =
      to_stride * sizeof(T) % 64 == 0 && is_worth_streaming(walk.count * sizeof(T));
  parallel_ranges(threads, bands.count, side * length, [&](std::int64_t band, std::int64_t end) {
    for (; band < end; ++band) {
      std::int64_t at[3];
      bands.locate(band, at);
      const std::int64_t runs = std::min(side, walk.sizes[across] - at[2]);
      if (streams && band + 1 < bands.count) {  // the hardware would not follow so many runs
        std::int64_t next[3];
        bands.locate(band + 1, next);
        for (std::int64_t i = 0; i < std::min(length, side); ++i)
          prefetch(from + next[1] + i * from_stride, side * sizeof(T));
      }
      transpose_band(to + at[0], to_stride, from + at[1], from_stride, runs, length, streams);
    }
  });
}

template <class T>
void copy_same(int threads, const Walk& walk, T* to, const T* from) {
  if (walk.strides[0][0] == 1 && walk.strides[1][0] == 1) {
    const bool streams =
        walk.sizes[0] >= task_elements && is_worth_streaming(walk.count * sizeof(T));
    const auto on_run = [=](const std::int64_t* at, std::int64_t count) {
      if (!streams) return void(std::copy_n(from + at[1], count, to + at[0]));
      stream(to + at[0], from + at[1], count * sizeof(T));
      finish_streaming();
    };
    return parallel_runs<2>(threads, walk, on_run);
  }
  for (int d = 1; d < walk.rank && walk.strides[0][0] == 1; ++d) {
    if (walk.strides[1][d] == 1) return copy_transposing(threads, walk, d, to, from);
  }
  copy_runs(threads, walk, to, from);
}

}  // namespace

void run(const Cpu& cpu, const Copy& copy) {
  const Walk walk = plan_walk(copy.to, {&copy.from, 1});
  if (walk.count == 0) return;
  visit_dtype(copy.to.dtype(), [&]<class To>(To) {
    visit_dtype(copy.from.dtype(), [&]<class From>(From) {
      if constexpr (std::is_same_v<To, From>) {
        copy_same(cpu.threads, walk, copy.to.data<To>(), copy.from.data<To>());
      } else {
        copy_runs(cpu.threads, walk, copy.to.data<To>(), copy.from.data<From>());
      }
    });
  });
}

void run(const Cpu& cpu, const Fill& fill) {
  const Walk walk = plan_walk(fill.to);
  visit_dtype(fill.to.dtype(), [&]<class T>(T) {
    const auto on_run = [to = fill.to.data<T>(), value = static_cast<T>(fill.value),
                         stride = walk.strides[0][0]](const std::int64_t* at, std::int64_t count) {
      T* out = to + at[0];
      for (std::int64_t i = 0; i < count; ++i) out[i * stride] = value;
    };
    parallel_runs<1>(cpu.threads, walk, on_run);
  });
}

void run(const Cpu& cpu, const GatherColumns& gather) {
  const std::int64_t outputs = gather.out.size(1);
  const std::int64_t inputs = gather.in.size(1);
  const auto* index = gather.index.data<std::int32_t>();
  visit_floating(gather.out.dtype(), [&]<class T>(T) {
    const auto on_rows = [=, out = gather.out.data<T>(), in = gather.in.data<T>(),
                          fill = T(gather.fill)](std::int64_t row, std::int64_t end) {
      for (; row < end; ++row) {
        for (std::int64_t j = 0; j < outputs; ++j) {
          const bool inside = index[j] >= 0 && index[j] < inputs;
          out[row * outputs + j] = *(inside ? &in[row * inputs + index[j]] : &fill);
        }
      }
    };
    parallel_ranges(cpu.threads, gather.out.size(0), outputs, on_rows);
  });
}

}  // namespace reel::kernels
