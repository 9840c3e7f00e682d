// Our own matrix product, for operands that cuBLAS cannot read and for products too small to repay
// a second launch:
//
//     out[i, j] = activation(bias[j] + the sum over k of a[i, k] b[j, k])
//
// A block makes a tile of `out` from slabs of `a` and `b` in shared memory, and each thread a 4x4
// square of the tile in registers. An operand is a view with `quad(line, place)`: four neighbours
// within one line, and zeros outside the matrix. Lines run along k, unless it is Transposed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/runtime/activation.cuh"
#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/packs.cuh"

namespace reel::kernels::gpu {

inline constexpr int tile_rows = 64, tile_columns = 16, tile_depth = 32;
inline constexpr int quad_size = 4;
inline constexpr int tile_threads = tile_rows * tile_columns / (quad_size * quad_size);
/// Sizes are below this, so that indices fit an int.
inline constexpr std::int64_t tile_size_limit = 1 << 30;

template <class T>
using Quad = Pack<T, quad_size>;

/// Whether lines of this length, which start at `data`, can be accessed in whole quads.
template <class T>
bool takes_quads(const T* data, std::int64_t length) {
  return reinterpret_cast<std::uintptr_t>(data) % sizeof(Quad<T>) == 0 && length % quad_size == 0;
}

/// A matrix as it lies in memory.
template <class T>
struct Lines {
  const T* data;
  int count, length;
  std::int64_t stride;
  bool wide;

  Lines(const T* data, std::int64_t count, std::int64_t length, std::int64_t stride)
      : data(data),
        count(static_cast<int>(count)),
        length(static_cast<int>(length)),
        stride(stride),
        wide(takes_quads(data, length) && stride % quad_size == 0) {}

  __device__ Quad<T> quad(int line, int place) const {
    Quad<T> values{};
    if (line >= count || place >= length) return values;
    const T* from = data + line * stride + place;
    if (wide) return load<quad_size>(from);
#pragma unroll
    for (int j = 0; j < quad_size; ++j) {
      if (place + j < length) values.values[j] = from[j];
    }
    return values;
  }
};

template <class View>
struct Transposed {
  View view;
};

/// [k][Side / 4]. The extra quad spreads the scattered stores over the banks.
template <class T, int Side>
using Slab = Quad<T>[tile_depth][Side / quad_size + 1];

/// A thread's share of a slab, on its way to shared memory. All loads start before the first store.
template <class T, int Side>
struct SlabShare {
  static constexpr int quads = Side * tile_depth / quad_size / tile_threads;
  Quad<T> held[quads];

  struct Place {
    int side, k;
  };

  /// Two neighbouring threads read 32 bytes of one line.
  __device__ static Place along_k(int number) {
    const int index = number * tile_threads + static_cast<int>(threadIdx.x);
    return {index / 2 % Side, (index / 2 / Side * 2 + index % 2) * quad_size};
  }
  __device__ static Place along_side(int number) {
    const int index = (number * tile_threads + static_cast<int>(threadIdx.x)) * quad_size;
    return {index % Side, index / Side};
  }

  template <class View>
  __device__ SlabShare(const View& view, int side, int k) {
#pragma unroll
    for (int n = 0; n < quads; ++n) held[n] = view.quad(side + along_k(n).side, k + along_k(n).k);
  }
  template <class View>
  __device__ SlabShare(const Transposed<View>& operand, int side, int k) {
#pragma unroll
    for (int n = 0; n < quads; ++n) {
      held[n] = operand.view.quad(k + along_side(n).k, side + along_side(n).side);
    }
  }

  template <class View>
  __device__ void put(const View&, Slab<T, Side>& slab) const {
#pragma unroll
    for (int n = 0; n < quads; ++n) {
      const Place at = along_k(n);
#pragma unroll
      for (int j = 0; j < quad_size; ++j) {
        slab[at.k + j][at.side / quad_size].values[at.side % quad_size] = held[n].values[j];
      }
    }
  }
  template <class View>
  __device__ void put(const Transposed<View>&, Slab<T, Side>& slab) const {
#pragma unroll
    for (int n = 0; n < quads; ++n) slab[along_side(n).k][along_side(n).side / quad_size] = held[n];
  }
};

template <class T>
struct TileGemm {
  T* out;  // dense [parts, rows, columns]
  int rows, columns, depth;
  /// k may be cut into parts, each with a matrix of its own in `out`.
  int parts = 1;
  const T* bias = nullptr;
  Activation activation = Activation::none;
  bool accumulate = false;
  /// If not null, gets the sums of the rows of `a`. There is one part then.
  T* row_sums = nullptr;
  bool accumulate_row_sums = false;
  bool wide = false;  // set by multiply_tiles

  __host__ __device__ int tiles_down() const { return (rows + tile_rows - 1) / tile_rows; }
  __host__ __device__ int tiles_across() const {
    return (columns + tile_columns - 1) / tile_columns;
  }

  __device__ T finish(T sum, int column) const {
    return activate(activation, bias ? sum + bias[column] : sum);
  }

  __device__ void write(int part, int row, int column, const Quad<T>& sums) const {
    T* to = out + (std::int64_t{part} * rows + row) * columns + column;
    if (wide) {
      Quad<T> values = accumulate ? load<quad_size>(to) : Quad<T>{};
#pragma unroll
      for (int j = 0; j < quad_size; ++j) {
        values.values[j] = finish(values.values[j] + sums.values[j], column + j);
      }
      return store(to, values);
    }
#pragma unroll
    for (int j = 0; j < quad_size; ++j) {
      if (column + j >= columns) break;
      to[j] = finish((accumulate ? to[j] : T(0)) + sums.values[j], column + j);
    }
  }
};

template <class T, class A, class B>
__global__ void make_tiles(TileGemm<T> product, A a, B b) {
  __shared__ Slab<T, tile_rows> a_slab;
  __shared__ Slab<T, tile_columns> b_slab;
  const int thread = static_cast<int>(threadIdx.x);
  const int down = thread / (tile_columns / quad_size);
  const int across = thread % (tile_columns / quad_size);

  // Neighbouring blocks share their slabs of `a`, the larger operand.
  const int block = static_cast<int>(blockIdx.x);
  const int left = block % product.tiles_across() * tile_columns;
  const int top = block / product.tiles_across() % product.tiles_down() * tile_rows;
  const int part = block / product.tiles_across() / product.tiles_down();
  const int row = top + down * quad_size;
  const int column = left + across * quad_size;
  const bool inside = row < product.rows && column < product.columns;
  static_assert(tile_threads == tile_rows);
  const bool sums_a_row = product.row_sums && left == 0 && top + thread < product.rows;

  Quad<T> sums[quad_size] = {};
  T row_sum = 0;
  for (int k = part * tile_depth; k < product.depth; k += product.parts * tile_depth) {
    const SlabShare<T, tile_rows> a_share(a, top, k);
    const SlabShare<T, tile_columns> b_share(b, left, k);
    __syncthreads();  // the last slabs have been read
    a_share.put(a, a_slab);
    b_share.put(b, b_slab);
    __syncthreads();

    const int depth = std::min(product.depth - k, int{tile_depth});
#pragma unroll 8
    for (int step = 0; step < (inside ? depth : 0); ++step) {
      const Quad<T> of_a = a_slab[step][down];
      const Quad<T> of_b = b_slab[step][across];
#pragma unroll
      for (int i = 0; i < quad_size; ++i) {
#pragma unroll
        for (int j = 0; j < quad_size; ++j) sums[i].values[j] += of_a.values[i] * of_b.values[j];
      }
    }
    for (int step = 0; sums_a_row && step < depth; ++step) {
      row_sum += a_slab[step][thread / quad_size].values[thread % quad_size];
    }
  }

#pragma unroll
  for (int i = 0; i < quad_size; ++i) {
    if (inside && row + i < product.rows) product.write(part, row + i, column, sums[i]);
  }
  if (sums_a_row) {
    T& total = product.row_sums[top + thread];
    total = product.accumulate_row_sums ? total + row_sum : row_sum;
  }
}

template <class T, class A, class B>
void multiply_tiles(const Cuda& cuda, TileGemm<T> product, const A& a, const B& b) {
  product.wide = takes_quads(product.out, product.columns);
  const std::int64_t tiles = std::int64_t{product.tiles_down()} * product.tiles_across();
  start(cuda, make_tiles<T, A, B>, Grid{tiles * product.parts, tile_threads}, product, a, b);
}

}  // namespace reel::kernels::gpu
