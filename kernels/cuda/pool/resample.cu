#include "reel/core/visit_dtype.h"
#include "reel/kernels/resample.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void resample(T* to, const T* from, ResampleWindows<T> windows, std::int64_t count,
                         std::int64_t channels) {
  for (const std::int64_t i : grid_indices(count)) {
    const std::int64_t channel = i % channels;
    T sum = 0;
    windows.for_each_source(i / channels, [&](std::int64_t source, T weight) {
      sum += weight * from[source * channels + channel];
    });
    to[i] = sum;
  }
}

}  // namespace

void run(const Cuda& cuda, const Resample& kernel) {
  visit_floating(kernel.to.dtype(), [&]<class T>(T) {
    start(cuda, resample<T>, thread_for_each(kernel.to.numel()), kernel.to.data<T>(),
          kernel.from.data<T>(), ResampleWindows<T>(kernel), kernel.to.numel(), kernel.to.size(1));
  });
}

}  // namespace reel::kernels
