// The seam between compiled kernels and the simulator that runs them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <cuda_runtime_api.h>

namespace reel::sim {

inline constexpr int warp_size = 32;

/// Where the running CUDA thread stands in its grid: threadIdx and its kin.
struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
  int lane;
};
extern Position position;

/// A kernel bound to its arguments, with the types erased.
struct KernelCall {
  const void* kernel;
  std::span<const std::byte> closure;
  void (*call)(const void* copy_of_closure);
  std::span<const void* const> pointer_arguments;  ///< null for an argument of another type
};
cudaError_t launch(const cudaLaunchConfig_t& config, const KernelCall& call);

/// Waits for the whole block at this line. Returns the number of threads whose `vote` is true.
int block_barrier(bool vote, const char* file, int line);

enum class WarpOperation : std::uint8_t { barrier, shuffle, ballot };

/// Waits for the lanes in `mask`. A shuffle returns the `value` of lane `source`; a ballot returns
/// the mask of the lanes whose `value` is not zero.
std::uint64_t warp_exchange(WarpOperation operation, unsigned mask, std::uint64_t value,
                            int source);

/// The memory of a WMMA fragment: `lines` runs of `length` elements, of tf32 or bf16.
struct FragmentMemory {
  const void* first;
  std::size_t element_bytes, stride;
  int lines, length;
};
/// The whole warp calls each of these. This one reads `count` rows of A or columns of B, as
/// [count][k].
void load_fragment(float* to, const FragmentMemory& from, bool along_k, int first, int count);
void store_fragment(const FragmentMemory& to, bool by_rows, const float* sums);
void multiply_fragments(float* sums, const float* a, const float* b, int depth);

}  // namespace reel::sim
