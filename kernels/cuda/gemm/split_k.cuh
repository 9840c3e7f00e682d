// A deep product with few tiles would leave most of the GPU idle. So k is cut into parts, with a
// block for each part of each tile. The parts' sums meet in a tree: the last block to arrive at a
// node adds up its children, in their order, and goes on to the next.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "reel/kernels/detail/last_block.cuh"

#include "cuda/gemm/product.cuh"

namespace reel::kernels::gpu {

// Through the cache that all blocks share.

template <class T>
__device__ __forceinline__ void store_for_others(Quad<T>* to, const Quad<T>& quad) {
  const T* values = quad.values;
  if constexpr (std::is_same_v<T, float>) {
    __stcg(reinterpret_cast<float4*>(to), float4{values[0], values[1], values[2], values[3]});
  } else {
    for (int j = 0; j < quad_size; ++j) __stcg(to->values + j, values[j]);
  }
}

template <class T>
__device__ __forceinline__ Quad<T> load_from_others(const Quad<T>* from) {
  if constexpr (std::is_same_v<T, float>) {
    const float4 quad = __ldcg(reinterpret_cast<const float4*>(from));
    return {quad.x, quad.y, quad.z, quad.w};
  } else {
    const T* values = from->values;
    return {__ldcg(values), __ldcg(values + 1), __ldcg(values + 2), __ldcg(values + 3)};
  }
}

template <class T, class Tile>
struct SplitK {
  static constexpr int fan_in = 8;
  static constexpr int quads_across = Tile::columns / quad_size;
  static constexpr int quads = Tile::rows * quads_across;

  TileOrder<Tile> order;
  int parts, part_depth;
  Quad<T>* sums;       // a dense tile for each block
  unsigned* arrivals;  // a node counts in the place of its second child's block

  SplitK(const Cuda& cuda, const TileOrder<Tile>& order, int depth)
      : order(order),
        parts(parts_for(order.tiles, depth)),
        part_depth(int(round_up(ceil_div(depth, parts), slab_depth))),
        sums(reinterpret_cast<Quad<T>*>(cuda.workspace)),
        arrivals(cuda.arrivals) {}

  static int parts_for(std::int64_t tiles, std::int64_t depth) {
    const CudaTuning& tuning = CudaTuning::current();
    const std::int64_t blocks =
        std::min<std::int64_t>(tuning.split_threads / Tile::threads, CudaBackend::arrival_counts);
    return int(std::max<std::int64_t>(std::min(blocks / tiles, depth / tuning.split_depth), 1));
  }

  Grid grid() const { return {order.tiles * parts, Tile::threads}; }
  std::int64_t workspace_bytes() const {
    return parts == 1 ? 0 : grid().blocks * quads * sizeof(Quad<T>);
  }

  /// For the sums of this block's part.
  __device__ void leave(unsigned row, unsigned column, const Quad<T>& quad) const {
    const unsigned at = row % Tile::rows * quads_across + column % Tile::columns / quad_size;
    store_for_others(sums + (blockIdx.x * quads + at), quad);
  }

  /// Every thread calls it. In one block of each tile, body(row, column, quad) gets the totals.
  template <class Body>
  __device__ void add_up(const TileJob& job, int part, const Body& body) const {
    int block = static_cast<int>(blockIdx.x);
    int step = order.tiles;  // between the blocks of two children
    for (int nodes = parts; nodes > 1; nodes = (nodes - 1) / fan_in + 1) {
      const int children = min(int{fan_in}, nodes - part / fan_in * fan_in);
      block -= part % fan_in * step;
      if (children > 1) {
        __syncthreads();
        if (!is_last_block(arrivals + block + step, children)) return;
        add_children(job, sums + block * quads, step * quads, children, nodes <= fan_in, body);
      }
      part /= fan_in;
      step *= fan_in;
    }
  }

 private:
  /// The sums replace the first child's, unless they are the totals.
  template <class Body>
  __device__ void add_children(const TileJob& job, Quad<T>* first, int step, int children,
                               bool is_root, const Body& body) const {
#pragma unroll 2
    for (int at = this_thread(); at < quads; at += Tile::threads) {
      const int row = job.top + at / quads_across;
      const int column = job.left + at % quads_across * quad_size;
      if (row >= job.rows || column >= job.columns) continue;
      Quad<T> sum{};
#pragma unroll
      for (int child = 0; child < fan_in; ++child) {
        const Quad<T> term =
            child < children ? load_from_others(first + child * step + at) : Quad<T>{};
        for (int j = 0; j < quad_size; ++j) sum.values[j] += term.values[j];
      }
      is_root ? body(row, column, sum) : store_for_others(first + at, sum);
    }
  }
};

}  // namespace reel::kernels::gpu
