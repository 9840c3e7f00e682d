// How a block's tile of a matrix product is shared out among its warps.
#pragma once

#include "reel/kernels/detail/pack.cuh"

#include "cuda/runtime/grid.cuh"

namespace reel::kernels::gpu {

/// A slab is this much of k, for all of a tile's rows or columns.
inline constexpr int slab_depth = 16;

/// Results leave a tile as four neighbours in a row.
inline constexpr int quad_size = 4;
template <class T>
using Quad = Pack<T, quad_size>;

__device__ inline int this_thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int this_warp() { return static_cast<int>(threadIdx.x / warp_threads); }
__device__ inline int this_lane() { return static_cast<int>(threadIdx.x % warp_threads); }

template <int Rows, int Columns, int WarpRows, int WarpColumns>
struct Tile {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  static constexpr int warp_rows = WarpRows;
  static constexpr int warp_columns = WarpColumns;
  static constexpr int warps_across = Columns / WarpColumns;
  static constexpr int threads = Rows / WarpRows * warps_across * warp_threads;

  __device__ static int warp_top() { return this_warp() / warps_across * WarpRows; }
  __device__ static int warp_left() { return this_warp() % warps_across * WarpColumns; }
};

using WideTile = Tile<128, 128, 64, 32>;
using SquareTile = Tile<64, 64, 32, 32>;
using NarrowTile = Tile<128, 16, 32, 16>;

/// Lines 0, 4, 2, 6, 1, 5, 3, 7, 8, 12...: in this order, lines of 16 elements that are accessed
/// together lie in different banks, whether their stride is 20 floats or 24 bf16.
__device__ inline int spread_line(int line) {
  return (line & ~5) | (line & 1) << 2 | (line & 4) >> 2;
}

}  // namespace reel::kernels::gpu
