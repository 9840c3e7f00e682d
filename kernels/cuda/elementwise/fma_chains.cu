#include "reel/kernels/cuda.cuh"
#include "reel/kernels/fma_chains.h"

namespace reel::kernels {
namespace {

__global__ void fma_chains(float* values, std::int64_t count, float factor, int steps) {
  for (const std::int64_t at : gpu::grid_indices(count)) {
    float chains[FmaChains::chains];
    for (int i = 0; i < FmaChains::chains; ++i) chains[i] = values[at] + float(i);
#pragma unroll 16
    for (int step = 0; step < steps; ++step) {
      for (float& chain : chains) chain = chain * factor + 1;
    }
    float sum = 0;
    for (const float chain : chains) sum += chain;
    values[at] = sum;
  }
}

}  // namespace

void run(const Cuda& cuda, const FmaChains& kernel) {
  const std::int64_t count = kernel.values.numel();
  gpu::start(cuda, fma_chains, gpu::thread_for_each(count), kernel.values.data<float>(), count,
             kernel.factor, int(kernel.steps));
}

}  // namespace reel::kernels
