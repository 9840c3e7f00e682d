// Lets the block that finishes last do what would else need a second launch. Values that pass
// between blocks go by __stcg and __ldcg, which bypass the caches that blocks do not share.
#pragma once

#include "cuda/runtime/block_reduce.cuh"

namespace reel::kernels::gpu {

/// Every thread of the grid calls it once. It is true in one block, for which whatever the first
/// thread of each block did before the call is over. `arrivals` is 0 before and after the launch.
__device__ inline bool is_last_block(unsigned* arrivals) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicAdd(arrivals, 1U) == gridDim.x - 1;
    if (is_last) atomicExch(arrivals, 0U);
    __threadfence();
  }
  return __syncthreads_or(is_last) != 0;
}

/// A sum over the blocks, in the order of their numbers and not of their arrival.
template <class T>
struct GridSum {
  T* out;
  double scale;
  double* parts;  // one for each block
  unsigned* arrivals;

  GridSum(const Cuda& cuda, T* out, double scale)
      : out(out),
        scale(scale),
        parts(reinterpret_cast<double*>(cuda.workspace)),
        arrivals(cuda.backend->arrivals()) {}

  /// Every thread of the grid calls it once; the `part` of each block's first one counts.
  __device__ void add(double part) const {
    if (threadIdx.x == 0) __stcg(parts + blockIdx.x, part);
    if (!is_last_block(arrivals)) return;
    double sum = 0;
    for (const std::int64_t block : block_indices(gridDim.x)) sum += __ldcg(parts + block);
    sum = block_sum(sum);
    if (threadIdx.x == 0) *out = T(scale * sum);
  }
};

inline std::int64_t grid_sum_workspace(Grid grid) { return grid.blocks * sizeof(double); }

}  // namespace reel::kernels::gpu
