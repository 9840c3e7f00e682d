// For writing CUDA kernels: starting them, and sharing indices out among their threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include <cuda_runtime.h>

#include "reel/core/check_cuda.h"
#include "reel/core/integers.h"
#include "reel/kernels/launch.h"

namespace reel::kernels::detail {

/// Whether this thread's step is warming up for a CUDA graph, or is being captured.
bool logs_launches();
void log_launch(std::initializer_list<std::span<const std::byte>> arguments);

/// Padding that cannot be cleared may pass for a changed argument, and the step then runs plainly.
template <class... Values>
void log_values(Values... values) {
#if __has_builtin(__builtin_clear_padding)
  (__builtin_clear_padding(&values), ...);
#endif
  log_launch({std::as_bytes(std::span<const Values>(&values, 1))...});
}

}  // namespace reel::kernels::detail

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
  if (detail::logs_launches()) {
    detail::log_values<decltype(kernel), std::int64_t, int, Parameters...>(
        kernel, grid.blocks, grid.threads, arguments...);
  }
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
