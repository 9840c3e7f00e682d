#include "reel/core/visit_dtype.h"
#include "reel/kernels/rotary.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

template <class T>
__global__ void turn_pairs(RotaryView<T> view) {
  for (const std::int64_t i : gpu::grid_indices(view.lines * view.pairs)) {
    view.turn(i / view.pairs)(i % view.pairs);
  }
}

}  // namespace

void run(const Cuda& cuda, const Rotary& kernel) {
  visit_floating(kernel.x.dtype(), [&]<class T>(T) {
    gpu::start(cuda, turn_pairs<T>, gpu::thread_for_each(kernel.x.numel() / 2),
               RotaryView<T>(kernel));
  });
}

}  // namespace reel::kernels
