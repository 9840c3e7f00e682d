// For writing CUDA kernels: starting them, and sharing indices out among their threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include <cuda_runtime.h>

#include "reel/core/check_cuda.h"
#include "reel/core/integers.h"
#include "reel/kernels/launch.h"

namespace reel::kernels::gpu {

/// Threads in a warp, and in the blocks of reel's kernels.
inline constexpr int warp_threads = 32;
inline constexpr int block_threads = 256;
/// Several times what the largest GPU runs at once. Kernels loop over whatever lies beyond.
inline constexpr std::int64_t max_blocks = 4096;

/// The size of a launch.
struct Grid {
  std::int64_t blocks;
  int threads;  // in each block
};

/// For a kernel that loops over grid_indices(count).
inline Grid thread_for_each(std::int64_t count) {
  return {std::min(ceil_div(count, block_threads), max_blocks), block_threads};
}

/// For a kernel that loops over block_jobs(jobs). Threads are rounded to whole warps, and capped.
inline Grid block_for_each(std::int64_t jobs, std::int64_t threads = block_threads) {
  threads = std::clamp<std::int64_t>(round_up(threads, warp_threads), warp_threads, block_threads);
  return {std::min(jobs, max_blocks), static_cast<int>(threads)};
}

/// Queues a kernel on the context's stream. An empty grid does nothing.
template <class... Parameters, class... Arguments>
void start(const Cuda& cuda, void (*kernel)(Parameters...), Grid grid,
           const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(grid.blocks));
  config.blockDim = dim3(grid.threads);
  config.stream = cuda.stream;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "cudaLaunchKernelEx");
}

/// first, first + step, ... below `stop`, for a range-based loop. It is its own iterator.
struct Indices {
  std::int64_t first, stop, step;

  __device__ Indices begin() const { return *this; }
  __device__ Indices end() const { return *this; }
  __device__ std::int64_t operator*() const { return first; }
  __device__ void operator++() { first += step; }
  __device__ bool operator!=(const Indices&) const { return first < stop; }
};

/// This thread's share of `count` indices that the whole grid works on.
__device__ inline Indices grid_indices(std::int64_t count) {
  const std::int64_t threads = blockDim.x;
  return {blockIdx.x * threads + threadIdx.x, count, gridDim.x * threads};
}

/// This block's share of `count` jobs.
__device__ inline Indices block_jobs(std::int64_t count) { return {blockIdx.x, count, gridDim.x}; }

/// This thread's share of `count` indices that its block works on.
__device__ inline Indices block_indices(std::int64_t count) {
  return {threadIdx.x, count, blockDim.x};
}

}  // namespace reel::kernels::gpu
