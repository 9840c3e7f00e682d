#pragma once

#include <type_traits>

#include "cuda/gemm/bf16.cuh"
#include "cuda/gemm/load_shared.cuh"
#include "cuda/gemm/tile.cuh"

namespace reel::kernels::gpu {

/// A tile's sums on the tensor cores, in float32, of operands that are rounded as they enter a
/// slab. A slab lies as its operand does, and nothing here depends on the layout of a fragment.
///
/// Fragments hold the transpose, b' a'. Stored by columns, that meets no bank conflict on its way
/// out.
template <Precision Rounding, class Shape>
class WmmaEngine {
  static constexpr bool is_tf32 = Rounding == Precision::tf32;

 public:
  using Tile = Shape;
  using Element = std::conditional_t<is_tf32, float, __nv_bfloat16>;

  __host__ __device__ static constexpr int slab_size(int side) {
    return std::max(side * stride(side, true), slab_depth * stride(side, false));
  }

  template <int Side, bool AlongK, int Size>
  __device__ static void put(Element* slab, int line, int place, Pack<float, Size> pack) {
    Element* to = slab + line * stride(Side, AlongK) + place;
    if constexpr (is_tf32) {
#pragma unroll
      for (float& value : pack.values) value = wmma::__float_to_tf32(value);
      store(to, pack);
    } else {
      store_bf16(to, pack);
    }
  }

  __device__ WmmaEngine() {
#pragma unroll
    for (int n = 0; n < down * across; ++n) wmma::fill_fragment(sums_[n], 0.0F);
  }

  template <bool AAlongK, bool BAlongK>
  __device__ void add(const Element* a, const Element* b) {
    using OfA =
        Operand<wmma::matrix_b, std::conditional_t<AAlongK, wmma::col_major, wmma::row_major>>;
    using OfB =
        Operand<wmma::matrix_a, std::conditional_t<BAlongK, wmma::row_major, wmma::col_major>>;
#pragma unroll
    for (int k = 0; k < slab_depth; k += depth) {
      OfB of_b[across];
#pragma unroll
      for (int c = 0; c < across; ++c) {
        read<Tile::columns, BAlongK>(of_b[c], b, Tile::warp_left() + c * side, k);
      }
#pragma unroll
      for (int r = 0; r < down; ++r) {
        OfA of_a;
        read<Tile::rows, AAlongK>(of_a, a, Tile::warp_top() + r * side, k);
#pragma unroll
        for (int c = 0; c < across; ++c) {
          wmma::mma_sync(sums_[r * across + c], of_b[c], of_a, sums_[r * across + c]);
        }
      }
    }
  }

  /// Each fragment passes through the warp's part of `slabs`, which nobody reads any more.
  template <class Body>
  __device__ void for_each_quad(Element* slabs, const Body& body) const {
    constexpr int pitch = side + 4;
    static_assert(Tile::threads / warp_threads * side * pitch * sizeof(float) <=
                  (slab_size(Tile::rows) + slab_size(Tile::columns)) * sizeof(Element));
    float* staged = reinterpret_cast<float*>(slabs) + this_warp() * side * pitch;
    const int column = this_lane() % 4 * quad_size;
#pragma unroll
    for (int n = 0; n < down * across; ++n) {
      wmma::store_matrix_sync(staged, sums_[n], pitch, wmma::mem_col_major);
      __syncwarp();
#pragma unroll 1
      for (int row = spread_line(this_lane() / 4); row < side; row += warp_threads / 4) {
        body(Tile::warp_top() + n / across * side + row,
             Tile::warp_left() + n % across * side + column,
             load<quad_size>(staged + row * pitch + column));
      }
      __syncwarp();
    }
  }

 private:
  static constexpr int side = 16;  // of a fragment
  static constexpr int depth = is_tf32 ? 8 : 16;
  static constexpr int down = Tile::warp_rows / side;
  static constexpr int across = Tile::warp_columns / side;

  template <class Use, class Layout>
  using Operand =
      wmma::fragment<Use, side, side, depth,
                     std::conditional_t<is_tf32, wmma::precision::tf32, Element>, Layout>;

  /// Padded, so that the lines of a fragment that are read together lie in different banks.
  __host__ __device__ static constexpr int stride(int slab_side, bool along_k) {
    return along_k ? slab_depth + 16 / int{sizeof(Element)} : slab_side + 8;
  }

  template <int Side, bool AlongK, class Fragment>
  __device__ static void read(Fragment& fragment, const Element* slab, int first, int k) {
    constexpr int pitch = stride(Side, AlongK);
    load_shared(fragment, slab + (AlongK ? first * pitch + k : k * pitch + first), pitch);
  }

  wmma::fragment<wmma::accumulator, side, side, depth, float> sums_[down * across];
};

}  // namespace reel::kernels::gpu
