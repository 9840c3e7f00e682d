#include <cuda_runtime.h>
#include <dlfcn.h>
#include <mma.h>

#include "kernels.h"

namespace reel::sim::samples {
namespace {

constexpr unsigned all_lanes = ~0u;
constexpr int tile = 32;

template <class... Parameters, class... Arguments>
cudaError_t start(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, cudaStream_t stream,
                  const Arguments&... arguments) {
  const cudaLaunchConfig_t config{blocks, threads, 0, stream};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

__global__ void scale_kernel(const float* x, float* y, int n, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = factor * __ldg(x + i);
}

template <class T>
__device__ __forceinline__ T combine(bool maximum, T a, T b) {
  return maximum ? max(a, b) : a + b;
}

template <class T>
__device__ T reduce_block(bool maximum, T value, Bug bug) {
  __shared__ T partial[32];
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) {
    if (bug == Bug::shuffle_in_branch && threadIdx.x % 32 >= 16) break;
    value = combine(maximum, value, __shfl_xor_sync(all_lanes, value, distance));
  }
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  if (bug != Bug::no_barrier_before_read) __syncthreads();
  value = partial[0];
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) {
    value = combine(maximum, value, partial[warp]);
  }
  if (bug != Bug::no_barrier_before_reuse) __syncthreads();
  return value;
}

template <class T>
__global__ void __launch_bounds__(128) softmax_kernel(const T* x, T* y, int columns, Bug bug) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  T peak = -INFINITY;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) peak = max(peak, x[c]);
  peak = reduce_block(true, peak, bug);
  T sum = 0;
  for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += exp(x[c] - peak);
  sum = reduce_block(false, sum, bug);
  for (int c = threadIdx.x; c < columns; c += blockDim.x) y[c] = exp(x[c] - peak) / sum;
}

__global__ void transpose_kernel(const float* x, float* y, int rows, int columns, Bug bug) {
  __shared__ float values[tile][tile + 1];
  int column = blockIdx.x * tile + threadIdx.x;
  int row = blockIdx.y * tile + threadIdx.y;
  const int tile_rows = bug == Bug::past_shared_array ? tile + 8 : tile;
  for (int j = 0; j < tile_rows; j += 8) {
    if (column >= columns || row + j >= rows) continue;
    values[threadIdx.y + j][threadIdx.x] = x[(row + j) * columns + column];
  }
  const bool skips = bug == Bug::barrier_in_branch && column >= columns;
  if (bug != Bug::no_barrier_before_read && !skips) __syncthreads();
  column = blockIdx.y * tile + threadIdx.x;
  row = blockIdx.x * tile + threadIdx.y;
  for (int j = 0; j < tile; j += 8) {
    if (column >= rows || row + j >= columns) continue;
    y[(row + j) * rows + column] = values[threadIdx.x][threadIdx.y + j];
  }
}

__device__ void add(int* total, int value, bool atomically) {
  if (atomically) {
    atomicAdd(total, value);
  } else {
    *total += value;
  }
}

__global__ void count_kernel(const float* x, int n, int* count, Bug bug) {
  __shared__ int in_block;
  if (threadIdx.x == 0 && bug != Bug::shared_not_set) in_block = 0;
  if (bug != Bug::no_barrier_before_read) __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    if (x[i] > 0) add(&in_block, 1, bug != Bug::no_atomic_in_block);
  }
  __syncthreads();
  if (threadIdx.x == 0) add(count, in_block, bug != Bug::no_atomic_across_blocks);
}

__global__ void reverse_kernel(std::uint8_t* bytes, Bug bug) {
  __shared__ std::uint8_t staged[32];
  staged[threadIdx.x] = bytes[threadIdx.x];
  // A shuffle brings the lanes together too, but promises nothing about memory.
  if (bug == Bug::no_warp_barrier) {
    __shfl_sync(all_lanes, 0, 0);
  } else {
    __syncwarp();
  }
  bytes[threadIdx.x] = staged[31 - threadIdx.x];
}

template <class Operand, class Element, int Depth>
__global__ void multiply_kernel(const float* a, const float* b, float* c, Bug bug) {
  using namespace nvcuda::wmma;
  struct alignas(32) Staged {
    Element operands[2][18 * 24];
    float sums[16 * 16];
  };
  __shared__ Staged staged;
  const int lane = threadIdx.x;
  int stride = Depth == 8 && bug != Bug::tile_not_padded ? 20 : 24;
  if (bug == Bug::fragment_stride_odd) stride = 18;
  for (int i = lane; i < 2 * 256; i += 32) {
    const float value = i < 256 ? a[i] : b[i - 256];
    const bool rounds = Depth == 8 && bug != Bug::tf32_not_rounded;
    staged.operands[i / 256][i % 256 / 16 * stride + i % 16] =
        Element(rounds ? __float_to_tf32(value) : value);
  }
  if (bug != Bug::no_barrier_before_read) __syncwarp();
  int shift = bug == Bug::fragment_misaligned ? 4 : 0;
  if (bug == Bug::fragment_for_each_lane) shift = lane % 2 * 16;
  fragment<accumulator, 16, 16, Depth, float> sums;
  fill_fragment(sums, 0);
  for (int k = 0; k < 16; k += Depth) {
    fragment<matrix_a, 16, 16, Depth, Operand, row_major> of_a;
    fragment<matrix_b, 16, 16, Depth, Operand, col_major> of_b;
    load_matrix_sync(of_a, staged.operands[0] + k + shift, stride);
    load_matrix_sync(of_b, staged.operands[1] + k, stride);
    if (bug == Bug::fragment_in_branch && lane > 20) return;
    mma_sync(sums, of_a, of_b, sums);
  }
  store_matrix_sync(staged.sums, sums, 16, mem_row_major);
  if (bug != Bug::no_warp_barrier) __syncwarp();
  for (int i = lane; i < 256; i += 32) c[i] = staged.sums[i];
}

__global__ void copy_square_kernel(const float* from, float* to, Bug bug) {
  __shared__ float values[tile * (tile + 1)];
  const int stride = bug == Bug::tile_not_padded ? tile : tile + 1;
  const int lane = threadIdx.x;
  for (int i = 0; i < tile; ++i) values[lane * stride + i] = from[i * tile + lane];
  for (int i = 0; i < tile; ++i) {
    to[bug == Bug::rows_across_lanes ? lane * tile + i : i * tile + lane] =
        values[lane * stride + i];
  }
}

struct View {
  const float* data;
};

__global__ void copy_four_kernel(View from, float* to) {
  const float4 four = *reinterpret_cast<const float4*>(from.data);
  *reinterpret_cast<float4*>(to) = make_float4(four.x, four.y, four.z, four.w);
}

__global__ void follow_kernel(const float* const* pointer, float* value) { *value = **pointer; }

struct Table {
  static constexpr int size = (32764 - sizeof(int*)) / sizeof(int);
  int entries[size];
};

__global__ void table_kernel(int* last, const __grid_constant__ Table table) {
  *last = table.entries[Table::size - 1];
}

__global__ void exchange_kernel(Exchanges* results, Extremes* extremes) {
  const int thread = threadIdx.x;
  const long long wide = static_cast<long long>(thread) << 40;
  Exchanges& result = results[thread];
  result.up = __shfl_up_sync(all_lanes, wide, 3) >> 40;
  result.down = __shfl_down_sync(all_lanes, wide, 3, 8) >> 40;
  result.flipped = __shfl_xor_sync(all_lanes, wide, 5) >> 40;
  result.broadcast = __shfl_sync(all_lanes, wide, 2, 16) >> 40;
  result.ballot = __ballot_sync(all_lanes, thread % 4 == 0);
  result.votes = __syncthreads_count(thread < 40);

  atomicMin(&extremes->least, 10 - thread);
  atomicMax(&extremes->greatest, static_cast<unsigned long long>(wide));
  __shared__ int taken;
  if (thread == 0) taken = 0;
  __syncthreads();
  if (atomicCAS(&taken, 0, 1) == 0) atomicAdd(&extremes->winners, 1u);
}

__global__ void idle_kernel() {}

}  // namespace

cudaError_t scale(cudaStream_t stream, const float* x, float* y, int n, float factor, dim3 blocks,
                  dim3 threads) {
  return start(scale_kernel, blocks, threads, stream, x, y, n, factor);
}

template <class T>
cudaError_t softmax(cudaStream_t stream, const T* x, T* y, int rows, int columns, Bug bug) {
  return start(softmax_kernel<T>, rows, 128, stream, x, y, columns, bug);
}
template cudaError_t softmax(cudaStream_t, const float*, float*, int, int, Bug);
template cudaError_t softmax(cudaStream_t, const double*, double*, int, int, Bug);

cudaError_t transpose(cudaStream_t stream, const float* x, float* y, int rows, int columns,
                      Bug bug) {
  const dim3 blocks((columns + tile - 1) / tile, (rows + tile - 1) / tile);
  return start(transpose_kernel, blocks, dim3(tile, 8), stream, x, y, rows, columns, bug);
}

cudaError_t count_positive(cudaStream_t stream, const float* x, int n, int* count, int blocks,
                           Bug bug) {
  return start(count_kernel, blocks, 64, stream, x, n, count, bug);
}

cudaError_t reverse_bytes(cudaStream_t stream, std::uint8_t* bytes, Bug bug) {
  return start(reverse_kernel, 1, 32, stream, bytes, bug);
}

cudaError_t multiply(cudaStream_t stream, const float* a, const float* b, float* c, bool in_bf16,
                     Bug bug) {
  return start(in_bf16 ? multiply_kernel<__nv_bfloat16, __nv_bfloat16, 16>
                       : multiply_kernel<nvcuda::wmma::precision::tf32, float, 8>,
               1, 32, stream, a, b, c, bug);
}

cudaError_t copy_square(cudaStream_t stream, const float* from, float* to, Bug bug) {
  return start(copy_square_kernel, 1, tile, stream, from, to, bug);
}

cudaError_t copy_four(cudaStream_t stream, const float* from, float* to) {
  return start(copy_four_kernel, 1, 1, stream, View{from}, to);
}

cudaError_t follow(cudaStream_t stream, const float* const* pointer, float* value) {
  return start(follow_kernel, 1, 1, stream, pointer, value);
}

cudaError_t last_of_largest_table(cudaStream_t stream, int* last) {
  Table table;
  for (int i = 0; i < Table::size; ++i) table.entries[i] = i;
  return start(table_kernel, 1, 1, stream, last, table);
}

cudaError_t exchange(cudaStream_t stream, Exchanges* results, Extremes* extremes) {
  return start(exchange_kernel, 1, 64, stream, results, extremes);
}

cudaError_t idle(cudaStream_t stream) { return start(idle_kernel, 1, 1, stream); }

void* find_cublas_function(const char* name) {
  return dlsym(dlopen(REEL_CUBLAS_LIBRARY, RTLD_NOW), name);
}

}  // namespace reel::sim::samples
