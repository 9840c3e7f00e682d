// A thread makes a pack of channels of one pixel. The filter's gradient is a sum down the columns
// of [pixels, taps * channels].
#include "cuda/conv/methods.h"
#include "cuda/conv/sweep.cuh"
#include "cuda/reduce/column_sums.cuh"

namespace reel::kernels::gpu::depthwise {
namespace {

template <class T, int Size>
__global__ void convolve_channels(Output<T, Size> out, Patches<T, Size> patches, const T* filter,
                                  Digits taps, unsigned taps_down, unsigned taps_across,
                                  Divisor<int> channels) {
  for (const std::int64_t pack : grid_indices(out.rows * out.columns / Size)) {
    const auto [pixel, channel] = channels.divide(int(pack) * Size);
    const auto corner = patches.line(pixel);
    Pack<T, Size> sum{};
    for (Digits::Value tap{0, 0, unsigned(channel)}; tap.high < taps_down; ++tap.high) {
      for (tap.middle = 0; tap.middle < taps_across; ++tap.middle) {
        const Pack<T, Size> input = patches.read(corner, patches.tap(tap));
        const Pack<T, Size> weight = load<Size>(filter + taps.offset(tap));
        for (int j = 0; j < Size; ++j) sum.values[j] += input.values[j] * weight.values[j];
      }
    }
    out.write(pixel, channel, sum);
  }
}

template <class T, int Size, class Kernel>
void start_sweep(const Cuda& cuda, const Sweep& sweep, const Tensor& images, const Kernel& conv) {
  const Sweep all = sweep.ungrouped();
  const Window window = all.window();
  start(cuda, convolve_channels<T, Size>, thread_for_each(window.out_pixels() * all.width() / Size),
        all.output<T, Size>(conv), all.patches<T, Size>(images), conv.filter.template data<T>(),
        sweep.filter_taps(), unsigned(window.rows.size), unsigned(window.columns.size),
        Divisor<int>(all.width()));
}

template <class T, int Size>
struct FilterTerms {
  Patches<T, Size> patches;
  const T* dy;
  std::int64_t channels;

  __device__ Terms<T, Size> operator()(const Entry& entry) const {
    const Digits::Value tap = patches.taps.of(unsigned(entry.column));
    const Pack<T, Size> input = patches.read(patches.line(int(entry.row)), patches.tap(tap));
    const Pack<T, Size> slope = load<Size>(dy + entry.row * channels + tap.low);
    Terms<T, Size> terms;
    for (int j = 0; j < Size; ++j) terms[j] = input.values[j] * slope.values[j];
    return terms;
  }
};

ColumnPlan plan_of(const ConvFilterGradient& conv) {
  return {1, conv.shape.window.out_pixels(), conv.dfilter.numel()};
}

}  // namespace

void convolve(const Cuda& cuda, const Conv& conv) {
  visit_packs(conv.shape.groups, {conv.y, conv.x, conv.filter, conv.bias},
              [&]<class T, int Size>(Pack<T, Size>) {
                start_sweep<T, Size>(cuda, Sweep(conv.shape), conv.x, conv);
              });
}

void convolve(const Cuda& cuda, const ConvInputGradient& conv) {
  visit_packs(conv.shape.groups, {conv.dx, conv.dy, conv.filter, conv.mask},
              [&]<class T, int Size>(Pack<T, Size>) {
                Sweep::for_each_backwards(conv.shape, [&](const Sweep& sweep) {
                  start_sweep<T, Size>(cuda, sweep, conv.dy, conv);
                });
              });
}

std::int64_t workspace_bytes(const ConvFilterGradient& conv) {
  return column_sums_workspace<1>(plan_of(conv));
}

void convolve(const Cuda& cuda, const ConvFilterGradient& conv) {
  const Sweep all = Sweep(conv.shape).ungrouped();
  visit_packs(all.width(), {conv.dy, conv.x}, [&]<class T, int Size>(Pack<T, Size>) {
    column_sums<1>(
        cuda, plan_of(conv),
        FilterTerms<T, Size>{all.patches<T, Size>(conv.x), conv.dy.data<T>(), all.width()},
        StoreSum<T>{conv.dfilter.data<T>(), 1, conv.accumulate});
  });
}

}  // namespace reel::kernels::gpu::depthwise
