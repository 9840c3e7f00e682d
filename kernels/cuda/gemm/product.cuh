// A whole matrix product of our own in one launch, with a block for each tile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/kernels/tuning.h"

#include "cuda/gemm/multiply_tile.cuh"
#include "cuda/gemm/output.cuh"

namespace reel::kernels::gpu {

template <class T, int Size, class A, class B>
struct Product {
  A a;
  B b;
  Output<T, Size> out;
  int depth;
  /// Each group is a product, whose operands start this many elements after the last one's.
  int groups = 1, a_step = 0, b_step = 0;
};

/// Which tile a block makes. Neighbours share their slabs of `a`, the larger operand.
template <class Tile>
struct TileOrder {
  Divisor<int> across, down, groups;
  int tiles;

  TileOrder(int rows, int columns, int group_count)
      : across(ceil_div(columns, Tile::columns)),
        down(ceil_div(rows, Tile::rows)),
        groups(group_count),
        tiles(int(ceil_div(columns, Tile::columns) * ceil_div(rows, Tile::rows) * group_count)) {}

  /// `part` counts how often the blocks have gone through all tiles.
  struct Place {
    int top, left, group, part;
  };
  __device__ Place of_this_block() const {
    const auto column = across.divide(static_cast<int>(blockIdx.x));
    const auto row = down.divide(column.quotient);
    const auto group = groups.divide(row.quotient);
    return {row.rest * Tile::rows, column.rest * Tile::columns, group.rest, group.quotient};
  }
};

/// On a multiprocessor. With 512 threads there, each has 128 registers; sm_120's code needs more.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1200
inline constexpr int least_threads = 384;
#else
inline constexpr int least_threads = 512;
#endif
template <class Tile, int Size>
inline constexpr int least_blocks = Size == 1 ? 1 : least_threads / Tile::threads;

template <Precision Rounding, class Tile, class T, int Size, class A, class B>
__global__ void __launch_bounds__(Tile::threads, least_blocks<Tile, Size>)
    multiply_tiles(Product<T, Size, A, B> product, TileOrder<Tile> order) {
  __shared__ Slabs<EngineFor<T, Rounding, Tile>> slabs;
  const auto place = order.of_this_block();
  const Output<T, Size>& out = product.out;
  product.a.first = place.group * product.a_step;
  product.b.first = place.group * product.b_step;
  multiply_tile(slabs, product.a, product.b,
                {place.top, place.left, out.rows, out.columns, 0, product.depth},
                [&](int i, int j, const Quad<T>& sums) { out.write(i, j, sums, place.group); });
}

template <Precision Rounding, class Tile, class T, int Size, class A, class B>
void start_tiles(const Cuda& cuda, const Product<T, Size, A, B>& product) {
  const TileOrder<Tile> order(product.out.rows, product.out.columns, product.groups);
  start(cuda, multiply_tiles<Rounding, Tile, T, Size, A, B>, Grid{order.tiles, Tile::threads},
        product, order);
}

/// Calls body(Tile) with the one that suits so many products of this size. Operands that are not
/// in quads have only one.
template <int Size, class Body>
void visit_tile(std::int64_t rows, std::int64_t columns, std::int64_t products, const Body& body) {
  if constexpr (Size > 1) {
    const CudaTuning& tuning = CudaTuning::current();
    if (columns <= tuning.narrow_tile_columns) return body(NarrowTile());
    const std::int64_t wide_tiles =
        ceil_div(rows, WideTile::rows) * ceil_div(columns, WideTile::columns);
    const bool fills_wide = std::min(rows, columns) > SquareTile::rows;
    if (fills_wide && wide_tiles * products >= tuning.wide_tile_blocks) return body(WideTile());
  }
  body(SquareTile());
}

/// At the context's precision.
template <class T, int Size, class A, class B>
void start_product(const Cuda& cuda, const Product<T, Size, A, B>& product) {
  visit_precision<T>([&]<Precision Rounding>(std::integral_constant<Precision, Rounding>) {
    visit_tile<Size>(product.out.rows, product.out.columns, product.groups,
                     [&]<class Tile>(Tile) { start_tiles<Rounding, Tile>(cuda, product); });
  });
}

}  // namespace reel::kernels::gpu
