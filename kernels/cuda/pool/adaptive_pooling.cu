#include "reel/core/visit_dtype.h"
#include "reel/kernels/adaptive_pooling.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void adaptive_avg_pool(T* to, const T* from, AdaptiveWindows windows, std::int64_t count,
                                  std::int64_t channels) {
  for (const std::int64_t i : grid_indices(count)) {
    const std::int64_t channel = i % channels;
    T sum = 0;
    windows.for_each_source<T>(i / channels, [&](std::int64_t source, T weight) {
      sum += weight * from[source * channels + channel];
    });
    to[i] = sum;
  }
}

}  // namespace

void run(const Cuda& cuda, const AdaptiveAvgPool& pool) {
  visit_floating(pool.to.dtype(), [&]<class T>(T) {
    start(cuda, adaptive_avg_pool<T>, thread_for_each(pool.to.numel()), pool.to.data<T>(),
          pool.from.data<T>(), AdaptiveWindows(pool), pool.to.numel(), pool.to.size(1));
  });
}

}  // namespace reel::kernels
