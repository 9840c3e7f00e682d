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
  /// k may be cut into parts, each with a dense matrix of its own in `out`.
  int parts = 1;
};

/// Which tile a block makes. Neighbours share their slabs of `a`, the larger operand.
struct TileOrder {
  Divisor<int> across, down, groups;
  int part_depth;
};

/// On a multiprocessor. With 512 threads there, each has 128 registers.
template <class Tile, int Size>
inline constexpr int least_blocks = Size == 1 ? 1 : 512 / Tile::threads;

template <Precision Rounding, class Tile, class T, int Size, class A, class B>
__global__ void __launch_bounds__(Tile::threads, least_blocks<Tile, Size>)
    multiply_tiles(Product<T, Size, A, B> product, TileOrder order) {
  __shared__ Slabs<EngineFor<T, Rounding, Tile>> slabs;
  const auto column = order.across.divide(static_cast<int>(blockIdx.x));
  const auto row = order.down.divide(column.quotient);
  const auto group = order.groups.divide(row.quotient);
  const int part = group.quotient;

  Output<T, Size> out = product.out;
  out.data += std::int64_t{part} * out.rows * out.columns * product.groups;
  product.a.first = group.rest * product.a_step;
  product.b.first = group.rest * product.b_step;
  const TileJob job{.top = row.rest * Tile::rows,
                    .left = column.rest * Tile::columns,
                    .rows = out.rows,
                    .columns = out.columns,
                    .first = part * order.part_depth,
                    .stop = std::min((part + 1) * order.part_depth, product.depth)};
  multiply_tile(slabs, product.a, product.b, job,
                [&](int i, int j, const Quad<T>& sums) { out.write(i, j, sums, group.rest); });
}

template <Precision Rounding, class Tile, class T, int Size, class A, class B>
void start_tiles(const Cuda& cuda, const Product<T, Size, A, B>& product) {
  const std::int64_t across = ceil_div(product.out.columns, Tile::columns);
  const std::int64_t down = ceil_div(product.out.rows, Tile::rows);
  const TileOrder order{Divisor<int>(across), Divisor<int>(down), Divisor<int>(product.groups),
                        int(round_up(ceil_div(product.depth, product.parts), slab_depth))};
  start(cuda, multiply_tiles<Rounding, Tile, T, Size, A, B>,
        Grid{across * down * product.groups * product.parts, Tile::threads}, product, order);
}

/// Calls body(Tile) with the one that suits so many products of this size.
template <class Body>
void visit_tile(std::int64_t rows, std::int64_t columns, std::int64_t products, const Body& body) {
  const CudaTuning& tuning = CudaTuning::current();
  if (columns <= tuning.narrow_tile_columns) return body(NarrowTile());
  const std::int64_t wide_tiles =
      ceil_div(rows, WideTile::rows) * ceil_div(columns, WideTile::columns);
  const bool fills_wide = std::min(rows, columns) > SquareTile::rows;
  if (fills_wide && wide_tiles * products >= tuning.wide_tile_blocks) return body(WideTile());
  body(SquareTile());
}

/// How many parts of k keep the GPU busy, for a deep product with few tiles.
inline int parts_for(std::int64_t rows, std::int64_t columns, std::int64_t depth,
                     std::int64_t groups) {
  const CudaTuning& tuning = CudaTuning::current();
  const std::int64_t most = std::max<std::int64_t>(depth / tuning.split_depth, 1);
  std::int64_t threads = 0;
  visit_tile(rows, columns, groups * most, [&]<class Tile>(Tile) {
    threads =
        ceil_div(rows, Tile::rows) * ceil_div(columns, Tile::columns) * groups * Tile::threads;
  });
  return static_cast<int>(std::clamp<std::int64_t>(tuning.split_threads / threads, 1, most));
}

/// At the context's precision. Operands that are not in quads have only one tile.
template <class T, int Size, class A, class B>
void start_product(const Cuda& cuda, const Product<T, Size, A, B>& product) {
  visit_precision<T>([&]<Precision Rounding>(std::integral_constant<Precision, Rounding>) {
    if constexpr (Size == 1) {
      start_tiles<Rounding, SquareTile>(cuda, product);
    } else {
      visit_tile(product.out.rows, product.out.columns, product.groups * product.parts,
                 [&]<class Tile>(Tile) { start_tiles<Rounding, Tile>(cuda, product); });
    }
  });
}

}  // namespace reel::kernels::gpu
