#pragma once

#include "cuda/gemm/tile.cuh"

namespace reel::kernels::gpu {

/// A tile's sums by ordinary multiply-adds, in float32 or float64. A warp is 8 x 4 lanes, each with
/// a 4 x 4 square in every 32 x 16 of the warp's part. Slabs are [k][side] whatever the operand is.
template <class T, class Shape>
class FmaEngine {
 public:
  using Tile = Shape;
  using Element = T;

  __host__ __device__ static constexpr int slab_size(int side) {
    return start_of(side, slab_depth);
  }

  template <int Side, bool AlongK, int Size>
  __device__ static void put(T* slab, int line, int place, const Pack<T, Size>& pack) {
    if constexpr (AlongK) {
#pragma unroll
      for (int j = 0; j < Size; ++j)
        slab[start_of(Side, place) + start_of(Side, j) + line] = pack.values[j];
    } else {
      store(slab + start_of(Side, line) + place, pack);
    }
  }

  template <bool, bool>
  __device__ void add(const T* a, const T* b) {
    a += top();
    b += left();
#pragma unroll(sizeof(T) == 4 ? slab_depth : 4)  // more would spill in float64
    for (int k = 0; k < slab_depth; ++k) {
      Quad<T> of_b[across];
#pragma unroll
      for (int c = 0; c < across; ++c)
        of_b[c] = load<quad_size>(b + start_of(Tile::columns, k) + c * 16);
#pragma unroll
      for (int r = 0; r < down; ++r) {
        const Quad<T> of_a = load<quad_size>(a + start_of(Tile::rows, k) + r * 32);
#pragma unroll
        for (int c = 0; c < across; ++c) add_outer_product(sums_[r][c], of_a, of_b[c]);
      }
    }
  }

  template <class Body>
  __device__ void for_each_quad(T*, const Body& body) const {
#pragma unroll
    for (int r = 0; r < down; ++r) {
#pragma unroll
      for (int i = 0; i < quad_size; ++i) {
#pragma unroll
        for (int c = 0; c < across; ++c) body(top() + r * 32 + i, left() + c * 16, sums_[r][c][i]);
      }
    }
  }

 private:
  static constexpr int down = Tile::warp_rows / 32;
  static constexpr int across = Tile::warp_columns / 16;

  /// The padding and the skew spread a transposing store over all banks. Short lines fill them in
  /// pairs.
  __host__ __device__ static constexpr int start_of(int side, int k) {
    return k * (side < 32 ? side : side + 4) + k / 4 * 8;
  }
  __device__ static int top() { return Tile::warp_top() + this_lane() / 4 * quad_size; }
  __device__ static int left() { return Tile::warp_left() + this_lane() % 4 * quad_size; }

  __device__ static void add_outer_product(Quad<T> (&sums)[quad_size], const Quad<T>& a,
                                           const Quad<T>& b) {
#pragma unroll
    for (int i = 0; i < quad_size; ++i) {
#pragma unroll
      for (int j = 0; j < quad_size; ++j) sums[i].values[j] += a.values[i] * b.values[j];
    }
  }

  Quad<T> sums_[down][across][quad_size] = {};
};

}  // namespace reel::kernels::gpu
