// Small kernels of the kinds that reel has. Each is correct unless it is asked for one of its bugs.
#pragma once

#include <cstdint>

#include <cuda_runtime_api.h>

namespace reel::sim::samples {

enum class Bug : std::uint8_t {
  none,
  no_barrier_before_read,
  no_barrier_before_reuse,
  no_warp_barrier,
  barrier_in_branch,
  shuffle_in_branch,
  past_shared_array,
  shared_not_set,
  no_atomic_in_block,
  no_atomic_across_blocks,
  tile_not_padded,
  rows_across_lanes,
  fragment_misaligned,
  fragment_stride_odd,
  fragment_for_each_lane,
  fragment_in_branch,
  tf32_not_rounded,
};

/// y = factor x, with the given launch shape.
cudaError_t scale(cudaStream_t stream, const float* x, float* y, int n, float factor,
                  dim3 blocks = 64, dim3 threads = 256);

/// Row by row, through shuffles and shared memory; T is float or double.
template <class T>
cudaError_t softmax(cudaStream_t stream, const T* x, T* y, int rows, int columns, Bug bug);

/// Through a tile in shared memory.
cudaError_t transpose(cudaStream_t stream, const float* x, float* y, int rows, int columns,
                      Bug bug);

/// Adds the number of positive values to `count`, through atomics in shared and global memory.
cudaError_t count_positive(cudaStream_t stream, const float* x, int n, int* count, int blocks,
                           Bug bug);

/// Reverses 32 bytes within one warp, through shared memory.
cudaError_t reverse_bytes(cudaStream_t stream, std::uint8_t* bytes, Bug bug);

/// c = a b' for [16, 16] matrices, on the tensor cores in tf32 or bf16.
cudaError_t multiply(cudaStream_t stream, const float* a, const float* b, float* c, bool in_bf16,
                     Bug bug);

/// Copies 32 x 32 floats through shared memory, where each lane reads a row.
cudaError_t copy_square(cudaStream_t stream, const float* from, float* to, Bug bug);

/// Copies four floats in one load, from a pointer that is hidden in a struct.
cudaError_t copy_four(cudaStream_t stream, const float* from, float* to);

/// Reads through a pointer that is stored on the device.
cudaError_t follow(cudaStream_t stream, const float* const* pointer, float* value);

/// Passes the largest parameter list that CUDA allows, holding 0, 1, 2..., and stores its last
/// entry.
cudaError_t last_of_largest_table(cudaStream_t stream, int* last);

/// What each of 64 threads gets from the built-in functions.
struct Exchanges {
  long long up, down, flipped, broadcast;
  unsigned ballot;
  int votes;
};
struct Extremes {
  int least;
  unsigned winners;
  unsigned long long greatest;
};
cudaError_t exchange(cudaStream_t stream, Exchanges* results, Extremes* extremes);

/// Launches a kernel that no test lets run.
cudaError_t idle(cudaStream_t stream);

/// Looks up a function as reel does.
void* find_cublas_function(const char* name);

}  // namespace reel::sim::samples
