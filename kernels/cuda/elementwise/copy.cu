// Kernels that move values and compute nothing.
#include <optional>

#include "reel/core/convert.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/walk.h"
#include "reel/kernels/elementwise.h"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

constexpr int tile_side = warp_threads;
constexpr int shortest_tiled_side = 8;  // a tile any emptier is no gain

/// A copy whose destination runs along one dimension, the columns, and its source along another.
struct Transposition {
  /// Visits the tiles. Its operands: the destination, the source, the first row and first column.
  Walk tiles;
  std::int64_t rows, columns;
  std::int64_t to_row_stride, from_column_stride;
};

std::optional<Transposition> plan_transposition(const Walk& walk) {
  const auto runs_along = [&](int operand, int dim) {
    return walk.strides[operand][dim] == 1 && walk.sizes[dim] >= shortest_tiled_side;
  };
  int row_dim = 1;
  while (row_dim < walk.rank && !runs_along(1, row_dim)) ++row_dim;
  if (row_dim == walk.rank || !runs_along(0, 0)) return std::nullopt;

  Walk tiles = walk;
  tiles.strides[2][row_dim] = 1;
  tiles.strides[3][0] = 1;
  for (const int dim : {0, row_dim}) {
    tiles.sizes[dim] = ceil_div(walk.sizes[dim], tile_side);
    tiles.count = tiles.count / walk.sizes[dim] * tiles.sizes[dim];
    for (auto& strides : tiles.strides) strides[dim] *= tile_side;
  }
  return Transposition{.tiles = tiles,
                       .rows = walk.sizes[row_dim],
                       .columns = walk.sizes[0],
                       .to_row_stride = walk.strides[0][row_dim],
                       .from_column_stride = walk.strides[1][0]};
}

/// Each tile turns round in shared memory, so that both reads and writes are coalesced.
template <class T>
__global__ void copy_transposed(T* to, const T* from, const __grid_constant__ Transposition plan) {
  __shared__ T tile[tile_side][tile_side + 1];  // the odd width spreads a column over the banks
  const int lane = threadIdx.x % warp_threads;
  const int warp = threadIdx.x / warp_threads;
  const int warps = blockDim.x / warp_threads;

  for (const std::int64_t job : block_jobs(plan.tiles.count)) {
    std::int64_t corner[4];
    plan.tiles.locate(job, corner);
    const std::int64_t rows = std::min<std::int64_t>(plan.rows - corner[2], tile_side);
    const std::int64_t columns = std::min<std::int64_t>(plan.columns - corner[3], tile_side);

    for (int column = warp; column < columns && lane < rows; column += warps) {
      tile[lane][column] = from[corner[1] + column * plan.from_column_stride + lane];
    }
    __syncthreads();
    for (int row = warp; row < rows && lane < columns; row += warps) {
      to[corner[0] + row * plan.to_row_stride + lane] = tile[row][lane];
    }
    __syncthreads();
  }
}

template <class To, class From>
__global__ void copy_strided(To* to, const From* from, const __grid_constant__ Walk walk) {
  for (const std::int64_t i : grid_indices(walk.count)) {
    std::int64_t at[2];
    walk.locate(i, at);
    to[at[0]] = convert<To>(from[at[1]]);
  }
}

template <class T>
__global__ void fill_strided(T* to, T value, const __grid_constant__ Walk walk) {
  for (const std::int64_t i : grid_indices(walk.count)) {
    std::int64_t at[1];
    walk.locate(i, at);
    to[at[0]] = value;
  }
}

template <class T>
__global__ void gather_columns(T* out, const T* in, const std::int32_t* index, T fill,
                               std::int64_t rows, std::int64_t out_columns,
                               std::int64_t in_columns) {
  for (const std::int64_t i : grid_indices(rows * out_columns)) {
    const std::int64_t row = i / out_columns;
    const std::int64_t column = index[i % out_columns];
    out[i] = column >= 0 && column < in_columns ? in[row * in_columns + column] : fill;
  }
}

template <class To, class From>
void copy_elements(const Cuda& cuda, To* to, const From* from, const Walk& walk) {
  if constexpr (std::is_same_v<To, From>) {
    if (walk.rank == 1 && walk.strides[0][0] == 1 && walk.strides[1][0] == 1) {
      return check_cuda(cudaMemcpyAsync(to, from, walk.count * sizeof(To), cudaMemcpyDeviceToDevice,
                                        cuda.backend->stream()),
                        "cudaMemcpyAsync");
    }
    if (const auto plan = plan_transposition(walk)) {
      return start(cuda, copy_transposed<To>, block_for_each(plan->tiles.count), to, from, *plan);
    }
  }
  start(cuda, copy_strided<To, From>, thread_for_each(walk.count), to, from, walk);
}

}  // namespace

void run(const Cuda& cuda, const Copy& copy) {
  const Walk walk = plan_walk(copy.to, {&copy.from, 1});
  if (walk.count == 0) return;
  visit_dtype(copy.to.dtype(), [&]<class To>(To) {
    visit_dtype(copy.from.dtype(), [&]<class From>(From) {
      copy_elements(cuda, copy.to.data<To>(), copy.from.data<From>(), walk);
    });
  });
}

void run(const Cuda& cuda, const Fill& fill) {
  const Walk walk = plan_walk(fill.to);
  visit_dtype(fill.to.dtype(), [&]<class T>(T) {
    start(cuda, fill_strided<T>, thread_for_each(walk.count), fill.to.data<T>(),
          static_cast<T>(fill.value), walk);
  });
}

void run(const Cuda& cuda, const GatherColumns& gather) {
  visit_floating(gather.out.dtype(), [&]<class T>(T) {
    start(cuda, gather_columns<T>, thread_for_each(gather.out.numel()), gather.out.data<T>(),
          gather.in.data<T>(), gather.index.data<std::int32_t>(), T(gather.fill),
          gather.out.size(0), gather.out.size(1), gather.in.size(1));
  });
}

}  // namespace reel::kernels
