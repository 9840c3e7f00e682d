#include "reel/core/visit_dtype.h"
#include "reel/kernels/random.h"

#include "grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void random_fill(T* out, std::int64_t count, Distribution distribution) {
  constexpr int per_draw = Distribution::per_block<T>;
  for (const std::int64_t draw : grid_indices(ceil_div(count, per_draw))) {
    T values[per_draw];
    distribution.draw<T>(draw, values);
    for (int j = 0; j < per_draw; ++j) {
      if (draw * per_draw + j < count) out[draw * per_draw + j] = values[j];
    }
  }
}

}  // namespace

void run(const Cuda& cuda, const RandomFill& fill) {
  const std::int64_t count = fill.out.numel();
  visit_floating(fill.out.dtype(), [&]<class T>(T) {
    start(cuda, random_fill<T>, thread_for_each(ceil_div(count, Distribution::per_block<T>)),
          fill.out.data<T>(), count, fill.distribution);
  });
}

}  // namespace reel::kernels
