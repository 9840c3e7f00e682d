// Lets the block that finishes last do what would else need a second launch. Values that pass
// between blocks go by __stcg and __ldcg, which bypass the caches that blocks do not share.
#pragma once

#include "reel/kernels/cuda.cuh"

namespace reel::kernels::gpu {

/// Every thread of so many blocks calls it once. It is true in one block, for which whatever the
/// first thread of each block did before the call is over. `arrivals` is 0 before and after the
/// launch.
__device__ inline bool is_last_block(unsigned* arrivals, unsigned blocks) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicAdd(arrivals, 1U) == blocks - 1;
    if (is_last) atomicExch(arrivals, 0U);
    __threadfence();
  }
  return __syncthreads_or(is_last) != 0;
}

}  // namespace reel::kernels::gpu
