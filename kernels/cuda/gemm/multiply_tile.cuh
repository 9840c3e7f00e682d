// Our own matrix product, as one block computes it: sums[i, j] = the sum over k of a[i, k] b[j, k].
// Convolution, attention and small linear layers are all made of it.
#pragma once

#include <type_traits>

#include "reel/core/context.h"

#include "cuda/gemm/fma_engine.cuh"
#include "cuda/gemm/operands.cuh"

// Code for an older GPU than sm_80 rounds nothing, wherever it runs.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#include "cuda/gemm/wmma_engine.cuh"
#else
namespace reel::kernels::gpu {
template <Precision, class Tile>
using WmmaEngine = FmaEngine<float, Tile>;
}
#endif

namespace reel::kernels::gpu {

template <class T, Precision Rounding, class Tile>
using EngineFor = std::conditional_t<Rounding == Precision::float32, FmaEngine<T, Tile>,
                                     WmmaEngine<Rounding, Tile>>;

/// Calls body(constant) with the context's precision, which only float32 heeds.
template <class T, class Body>
void visit_precision(const Body& body) {
  using enum Precision;
  if constexpr (std::is_same_v<T, float>) {
    const Precision precision = Context::current().options().precision;
    if (precision == tf32) return body(std::integral_constant<Precision, tf32>());
    if (precision == bf16) return body(std::integral_constant<Precision, bf16>());
  }
  body(std::integral_constant<Precision, float32>());
}

/// Calls body(Pack<T, Size>) for operands that are all in whole quads, or not. float64 is for
/// checking, and gets only the kernels that serve any operand.
template <class Body>
void visit_operands(DType dtype, bool in_quads, const Body& body) {
  if (dtype == DType::float64) return body(Pack<double, 1>());
  if (in_quads) return body(Quad<float>());
  body(Pack<float, 1>());
}

/// Shared memory: a slab of each operand, twice.
template <class Engine>
struct Slabs {
  static constexpr int a_size = Engine::slab_size(Engine::Tile::rows);
  alignas(32) Engine::Element stages[2][a_size + Engine::slab_size(Engine::Tile::columns)];
};

struct TileJob {
  int top, left;
  int rows, columns;  // of the whole product; a warp that lies outside it rests
  int first, stop;    // of k; whole slabs, unless the operands end at `stop`
};

/// The whole block calls it, and it starts with a barrier. body(row, column, quad) gets the sums,
/// perhaps some outside the product too, and a thread gets the same places of a tile each time.
template <class Engine, class A, class B, class Body>
__device__ void multiply_tile(Slabs<Engine>& slabs, const A& a, const B& b, const TileJob& job,
                              const Body& body) {
  using Tile = Engine::Tile;
  constexpr int a_size = Slabs<Engine>::a_size;
  ReaderFor<Engine, Tile::rows, A> of_a(a, job.top);
  ReaderFor<Engine, Tile::columns, B> of_b(b, job.left);
  const bool is_inside =
      job.top + Tile::warp_top() < job.rows && job.left + Tile::warp_left() < job.columns;
  Engine sums;

  // While one stage is multiplied, the next slabs are on their way to the other.
  __syncthreads();
  int stage = 0;
#pragma unroll 1
  for (int k = job.first; k < job.stop + slab_depth; k += slab_depth) {
    if (k < job.stop) {
      of_a.fetch(k);
      of_b.fetch(k);
    }
    if (is_inside && k > job.first) {
      sums.template add<runs_along_k<A>, runs_along_k<B>>(slabs.stages[stage],
                                                          slabs.stages[stage] + a_size);
    }
    stage ^= 1;
    if (k < job.stop) {
      of_a.put(slabs.stages[stage]);
      of_b.put(slabs.stages[stage] + a_size);
    }
    __syncthreads();
  }
  if (!is_inside) return;
  sums.for_each_quad(slabs.stages[0], [&](int row, int column, const auto& quad) {
    body(job.top + row, job.left + column, quad);
  });
}

}  // namespace reel::kernels::gpu
