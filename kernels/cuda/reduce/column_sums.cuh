// Sums down the columns of [outer, rows, columns]: the core of Sum, of batch norm and of the
// gradient of a depthwise filter.
//
//     Terms<T, N> term(entry)   what an element adds to its column's N sums
//     finish(j, sums)           takes the totals of column j of [outer, columns], in float64
//
// A term may take a pack of neighbouring columns at once, if whole packs make up a row. It then
// returns the N terms of the first, those of the second, and so on.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "reel/kernels/detail/last_block.cuh"

#include "cuda/runtime/block_reduce.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels::gpu {

template <int N>
using Sums = std::array<double, N>;
template <class T, int N>
using Terms = std::array<T, N>;

struct Entry {
  std::int64_t at, row, column;  // `at` is the flat index, and rows count through all of `outer`
};

/// A block takes a strip of columns. Tall, narrow inputs would leave most of the GPU idle, so
/// their rows are cut into parts, whose sums the strip's last block to finish adds up.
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
    constexpr std::int64_t enough_blocks = CudaBackend::arrival_counts / 2;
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

template <class Term>
using TermsOf = std::invoke_result_t<Term, Entry>;

/// Of the rows first, first + step... Runs of a few are added in the terms' own type, since
/// consumer cards have a sixty-fourth of their rate in float64.
template <class Term>
__device__ auto sum_rows(const Term& term, Indices rows, std::int64_t columns,
                         std::int64_t column) {
  constexpr int run = 8;
  constexpr int count = std::tuple_size_v<TermsOf<Term>>;
  Sums<count> sums{};
  for (std::int64_t first = rows.first; first < rows.stop; first += run * rows.step) {
    TermsOf<Term> of_run{};
#pragma unroll 4
    for (int n = 0; n < run; ++n) {
      const std::int64_t row = first + n * rows.step;
      if (row >= rows.stop) continue;
      const TermsOf<Term> terms = term({row * columns + column, row, column});
      for (int k = 0; k < count; ++k) of_run[k] += terms[k];
    }
    for (int k = 0; k < count; ++k) sums[k] += of_run[k];
  }
  return sums;
}

/// What the blocks of a strip leave for the last: [outer * parts, N * Size, columns / Size].
template <int N, int Size>
struct PartSums {
  double* parts;
  std::int64_t columns;

  __device__ double* at(std::int64_t part, std::int64_t column, int k) const {
    return parts + part * columns * N + k * (columns / Size) + column / Size;
  }
  __device__ Sums<N * Size> operator()(const Entry& entry) const {
    Sums<N * Size> sums;
    for (int k = 0; k < N * Size; ++k) sums[k] = __ldcg(at(entry.row, entry.column, k));
    return sums;
  }
};

template <int N, class Term, class Finish>
__global__ void sum_strips(
    ColumnPlan plan, Term term, Finish finish,
    double* parts,  // NOLINT(readability-non-const-parameter): PartSums writes
    unsigned* arrivals) {
  constexpr int pack = std::tuple_size_v<TermsOf<Term>> / N;
  const int lanes = plan.width / pack;
  const int across = threadIdx.x % lanes * pack;
  const int down = threadIdx.x / lanes;
  const int height = blockDim.x / lanes;
  const std::int64_t part_rows = ceil_div(plan.rows, plan.parts);

  for (const std::int64_t job : block_jobs(plan.outer * plan.parts * plan.strips)) {
    const std::int64_t strip = job % plan.strips;
    const std::int64_t part = job / plan.strips;
    const std::int64_t outer = part / plan.parts;
    const std::int64_t column = strip * plan.width + across;
    const bool inside = column < plan.columns;
    const auto sum_block = [&](const auto& terms, std::int64_t first, std::int64_t stop) {
      auto sums = sum_rows(terms, {first + down, inside ? stop : 0, height}, plan.columns, column);
#pragma unroll
      for (int k = 0; k < pack * N; ++k) sums[k] = block_sum(sums[k], lanes);
      return sums;
    };

    const std::int64_t first = outer * plan.rows + part % plan.parts * part_rows;
    auto sums = sum_block(term, first, std::min(first + part_rows, (outer + 1) * plan.rows));
    if (plan.parts > 1) {
      const PartSums<N, pack> left{parts, plan.columns};
      for (int k = 0; inside && down == 0 && k < pack * N; ++k) {
        __stcg(left.at(part, column, k), sums[k]);
      }
      __syncthreads();
      if (!is_last_block(arrivals + outer * plan.strips + strip, plan.parts)) continue;
      sums = sum_block(left, outer * plan.parts, (outer + 1) * plan.parts);
    }
    if (!inside || down > 0) continue;
#pragma unroll
    for (int j = 0; j < pack; ++j) {
      Sums<N> totals;
      for (int k = 0; k < N; ++k) totals[k] = sums[j * N + k];
      finish(outer * plan.columns + column + j, totals);
    }
  }
}

template <class T>
struct StoreSum {
  T* out;
  double scale;
  bool accumulate;

  __device__ void operator()(std::int64_t j, const Sums<1>& sums) const {
    const T sum = T(scale * sums[0]);
    out[j] = accumulate ? out[j] + sum : sum;
  }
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
  start(cuda, sum_strips<N, Term, Finish>, plan.grid(std::tuple_size_v<TermsOf<Term>> / N), plan,
        term, finish, reinterpret_cast<double*>(cuda.workspace), cuda.arrivals);
}

}  // namespace reel::kernels::gpu
