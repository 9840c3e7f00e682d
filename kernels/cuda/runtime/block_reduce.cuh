// Combining the values of a block's threads, in an order that only the block's size decides.
#pragma once

#include <cmath>

#include "cuda/runtime/grid.cuh"

namespace reel::kernels::gpu {

/// Gives each thread the combination of the values of all threads whose numbers equal its own
/// modulo `width`, a power of two up to a warp. Every thread of the block must call it.
template <class T, class Combine>
__device__ T block_reduce(T value, const Combine& combine, int width) {
  constexpr unsigned all_lanes = 0xFFFFFFFF;
  for (int distance = warp_threads / 2; distance >= width; distance /= 2) {
    value = combine(value, __shfl_xor_sync(all_lanes, value, distance));
  }
  const int warps = blockDim.x / warp_threads;
  if (warps == 1) return value;

  __shared__ T of_warp[block_threads / warp_threads][warp_threads];
  const int lane = threadIdx.x % warp_threads;
  of_warp[threadIdx.x / warp_threads][lane] = value;
  __syncthreads();
  value = of_warp[0][lane];
  for (int warp = 1; warp < warps; ++warp) value = combine(value, of_warp[warp][lane]);
  __syncthreads();  // the next call writes of_warp again
  return value;
}

template <class T>
__device__ T block_sum(T value, int width = 1) {
  const auto add = [](T a, T b) { return a + b; };
  return block_reduce(value, add, width);
}

/// Passes over NaN.
template <class T>
__device__ T block_max(T value) {
  const auto larger = [](T a, T b) { return std::fmax(a, b); };
  return block_reduce(value, larger, 1);
}

}  // namespace reel::kernels::gpu
