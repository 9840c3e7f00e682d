#pragma once

#include "reel/kernels/detail/last_block.cuh"

#include "cuda/runtime/block_reduce.cuh"

namespace reel::kernels::gpu {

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
        arrivals(cuda.arrivals) {}

  /// Every thread of the grid calls it once; the `part` of each block's first one counts.
  __device__ void add(double part) const {
    if (threadIdx.x == 0) __stcg(parts + blockIdx.x, part);
    if (!is_last_block(arrivals, gridDim.x)) return;
    double sum = 0;
    for (const std::int64_t block : block_indices(gridDim.x)) sum += __ldcg(parts + block);
    sum = block_sum(sum);
    if (threadIdx.x == 0) *out = T(scale * sum);
  }
};

inline std::int64_t grid_sum_workspace(Grid grid) { return grid.blocks * sizeof(double); }

}  // namespace reel::kernels::gpu
