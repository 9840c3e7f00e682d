// Sums down the columns of [outer, rows, columns], in float64: the core of Sum and of batch norm.
//
//     Sums<N> term(i, column)   what the element at flat index i adds to its column's N sums
//     finish(j, sums)           takes the totals of column j of [outer, columns]
//
// A term may take a pack of neighbouring columns at once, if whole packs make up a row. It then
// returns the N terms of the first, those of the second, and so on.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "cuda/runtime/block_reduce.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels::gpu {

template <int N>
using Sums = std::array<double, N>;

/// A block takes a strip of columns. Tall, narrow inputs would leave most of the GPU idle, so
/// their rows are cut into parts, whose sums a second launch adds up.
struct ColumnPlan {
  std::int64_t outer, rows, columns;
  int width;  // of a strip: a power of two, up to a warp
  std::int64_t strips;
  std::int64_t parts = 1;

  ColumnPlan(std::int64_t outer, std::int64_t rows, std::int64_t columns)
      : outer(outer),
        rows(rows),
        columns(columns),
        width(std::bit_ceil<unsigned>(std::min<std::int64_t>(columns, warp_threads))),
        strips(ceil_div(columns, width)) {}

  ColumnPlan cut_into_parts() const {
    constexpr std::int64_t enough_blocks = 512;
    constexpr std::int64_t terms_per_block = 16 * block_threads;
    const std::int64_t wanted = enough_blocks / std::max<std::int64_t>(outer * strips, 1);
    ColumnPlan plan = *this;
    plan.parts = std::max<std::int64_t>(std::min(rows * width / terms_per_block, wanted), 1);
    return plan;
  }

  Grid grid(int pack) const {
    constexpr int least_terms_per_thread = 4;
    return block_for_each(outer * parts * strips, rows * width / pack / least_terms_per_thread);
  }
};

template <int N, class Term>
inline constexpr int columns_per_term =
    std::tuple_size_v<std::invoke_result_t<Term, std::int64_t, std::int64_t>> / N;

/// Calls `finish` for each column of [outer, parts, columns].
template <int N, class Term, class Finish>
__global__ void sum_strips(ColumnPlan plan, Term term, Finish finish) {
  constexpr int pack = columns_per_term<N, Term>;
  const int lanes = plan.width / pack;
  const int across = threadIdx.x % lanes * pack;
  const int down = threadIdx.x / lanes;
  const int height = blockDim.x / lanes;
  const std::int64_t part_rows = ceil_div(plan.rows, plan.parts);

  for (const std::int64_t job : block_jobs(plan.outer * plan.parts * plan.strips)) {
    const std::int64_t column = job % plan.strips * plan.width + across;
    const std::int64_t part = job / plan.strips;
    const std::int64_t top = part / plan.parts * plan.rows;
    const std::int64_t first = top + part % plan.parts * part_rows;
    const std::int64_t stop = std::min(first + part_rows, top + plan.rows);
    const bool inside = column < plan.columns;

    Sums<N> sums[pack] = {};
    for (std::int64_t row = first + down; inside && row < stop; row += height) {
      const auto terms = term(row * plan.columns + column, column);
#pragma unroll
      for (int k = 0; k < pack * N; ++k) sums[k / N][k % N] += terms[k];
    }
#pragma unroll
    for (int j = 0; j < pack; ++j) {
      for (int k = 0; k < N; ++k) sums[j][k] = block_sum(sums[j][k], lanes);
      if (inside && down == 0) finish(part * plan.columns + column + j, sums[j]);
    }
  }
}

/// One launch, for the parts that the plan has.
template <int N, class Term, class Finish>
void start_sums(const Cuda& cuda, const ColumnPlan& plan, const Term& term, const Finish& finish) {
  start(cuda, sum_strips<N, Term, Finish>, plan.grid(columns_per_term<N, Term>), plan, term,
        finish);
}

/// The `finish` of the first launch, and the `term` of the second.
template <int N>
struct PartSums {
  Sums<N>* sums;

  __device__ void operator()(std::int64_t j, const Sums<N>& totals) const { sums[j] = totals; }
  __device__ Sums<N> operator()(std::int64_t i, std::int64_t) const { return sums[i]; }
};

template <int N>
std::int64_t column_sums_workspace(const ColumnPlan& whole) {
  const ColumnPlan plan = whole.cut_into_parts();
  return plan.parts == 1 ? 0 : plan.outer * plan.parts * plan.columns * sizeof(Sums<N>);
}

template <int N, class Term, class Finish>
void column_sums(const Cuda& cuda, const ColumnPlan& whole, const Term& term,
                 const Finish& finish) {
  const ColumnPlan plan = whole.cut_into_parts();
  if (plan.parts == 1) return start_sums<N>(cuda, plan, term, finish);
  const PartSums<N> parts{reinterpret_cast<Sums<N>*>(cuda.workspace)};
  start_sums<N>(cuda, plan, term, parts);
  start_sums<N>(cuda, ColumnPlan(plan.outer, plan.parts, plan.columns), parts, finish);
}

}  // namespace reel::kernels::gpu
