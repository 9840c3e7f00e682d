#include <bit>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/arange.h"
#include "reel/kernels/index.h"

#include "cuda/runtime/fault.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

struct Picks {
  std::int64_t outer, picks, inner, count;
  bool whole_rows;
  const std::int64_t* index;

  __device__ std::int64_t row(std::int64_t o, std::int64_t j, std::int64_t i) const {
    return index[whole_rows ? j : (o * picks + j) * inner + i];
  }
};

Picks picks_of(const Tensor& picked, const Tensor& whole, const Tensor& index) {
  return {.outer = picked.size(0),
          .picks = picked.size(1),
          .inner = picked.size(2),
          .count = whole.size(1),
          .whole_rows = index.dim() == 1,
          .index = index.data<std::int64_t>()};
}

template <class T>
__global__ void gather_elements(Picks p, T* out, const T* in, Fault* fault) {
  for (const std::int64_t at : grid_indices(p.outer * p.picks * p.inner)) {
    const std::int64_t i = at % p.inner;
    const std::int64_t o = at / p.inner / p.picks;
    const std::int64_t row = p.row(o, at / p.inner % p.picks, i);
    const bool inside = row >= 0 && row < p.count;
    if (!inside) report(fault, {Fault::index, double(row), p.count});
    out[at] = inside ? in[(o * p.count + row) * p.inner + i] : T(0);
  }
}

// A thread owns `rows` neighbouring rows of one column, and looks through all the picks for them.
template <class T>
__global__ void scatter_add(Picks p, std::int64_t rows, T* out, const T* in) {
  const std::int64_t parts = ceil_div(p.count, rows);
  for (const std::int64_t job : grid_indices(p.outer * parts * p.inner)) {
    const std::int64_t i = job % p.inner;
    const std::int64_t o = job / p.inner / parts;
    const std::int64_t first = job / p.inner % parts * rows;
    const std::int64_t stop = std::min(first + rows, p.count);
    for (std::int64_t j = 0; j < p.picks; ++j) {
      if (const std::int64_t row = p.row(o, j, i); row >= first && row < stop) {
        out[(o * p.count + row) * p.inner + i] += in[(o * p.picks + j) * p.inner + i];
      }
    }
  }
}

/// One column of `out`, whose latest row is held in a register.
template <class T>
struct RunningRow {
  T* column;
  std::int64_t stride;
  std::int64_t row = -1;
  T sum = 0;

  /// Adds up to Most of the `count` terms that `list` names, in its order.
  template <int Most>
  __device__ void add(const T* terms, const std::int64_t* index, const int* list, int count) {
    T values[Most];
    std::int64_t rows[Most];
#pragma unroll
    for (int n = 0; n < Most; ++n) {
      const int j = list[std::min(n, count - 1)];
      values[n] = terms[j * stride];
      rows[n] = index[j];
    }
#pragma unroll
    for (int n = 0; n < Most; ++n) {
      if (n >= count) return;
      if (rows[n] != row) {
        put_back();
        row = rows[n];
        sum = column[row * stride];
      }
      sum += values[n];
    }
  }
  __device__ void put_back() const {
    if (row >= 0) column[row * stride] = sum;
  }
};

// For whole rows, as an embedding's gradient has. A warp owns a strip of 32 columns in every
// `owners`-th row, a power of two. Its lanes look through the picks together and list the warp's
// own, whose loads can then overlap. A row that is picked again and again stays in a register.
template <class T>
__global__ void scatter_add_rows(Picks p, std::int64_t owners, T* out, const T* in) {
  constexpr int warps = block_threads / warp_threads;
  constexpr int listed = 256;
  constexpr int together = 8;
  __shared__ int lists[warps][listed];
  int* list = lists[threadIdx.x / warp_threads];
  const int lane = threadIdx.x % warp_threads;
  const std::int64_t strips = ceil_div(p.inner, warp_threads);
  for (const std::int64_t thread : grid_indices(p.outer * owners * strips * warp_threads)) {
    const std::int64_t job = thread / warp_threads;
    const std::int64_t owner = job / strips % owners;
    const std::int64_t column = job % strips * warp_threads + lane;
    const std::int64_t outer = job / strips / owners;
    RunningRow<T> sum{out + outer * p.count * p.inner + column, p.inner};
    for (std::int64_t first = 0; first < p.picks; first += listed) {
      int count = 0;
#pragma unroll
      for (int j = lane; j < listed + lane; j += warp_threads) {
        const std::int64_t row = first + j < p.picks ? p.index[first + j] : -1;
        const bool is_own = row >= 0 && row < p.count && (row & (owners - 1)) == owner;
        const unsigned own = __ballot_sync(~0U, is_own);
        if (is_own) list[count + __popc(own & ((1U << lane) - 1))] = j;
        count += __popc(own);
      }
      __syncwarp();
      for (int done = 0; column < p.inner && done < count; done += together) {
        sum.template add<together>(in + (outer * p.picks + first) * p.inner + column,
                                   p.index + first, list + done, count - done);
      }
      __syncwarp();
    }
    sum.put_back();
  }
}

__global__ void count_up(std::int64_t* out, std::int64_t count) {
  for (const std::int64_t i : grid_indices(count)) out[i] = i;
}

}  // namespace

void run(const Cuda& cuda, const Arange& arange) {
  const std::int64_t count = arange.out.numel();
  start(cuda, count_up, thread_for_each(count), arange.out.data<std::int64_t>(), count);
}

void run(const Cuda& cuda, const Gather& gather) {
  visit_dtype(gather.out.dtype(), [&]<class T>(T) {
    start(cuda, gather_elements<T>, thread_for_each(gather.out.numel()),
          picks_of(gather.out, gather.in, gather.index), gather.out.data<T>(), gather.in.data<T>(),
          cuda.backend->fault_record());
  });
}

void run(const Cuda& cuda, const ScatterAdd& scatter) {
  if (scatter.in.numel() == 0 || scatter.out.numel() == 0) return;
  constexpr std::int64_t enough_threads = 1 << 15;
  const Picks p = picks_of(scatter.in, scatter.out, scatter.index);
  const std::int64_t rows = ceil_div(p.count, ceil_div(enough_threads, p.outer * p.inner));
  visit_floating(scatter.out.dtype(), [&]<class T>(T) {
    if (p.whole_rows && p.inner >= warp_threads / 4) {
      const std::int64_t each = p.outer * round_up(p.inner, warp_threads);
      const auto owners = static_cast<std::int64_t>(
          std::bit_ceil<std::uint64_t>(std::min(p.count, ceil_div(4 * enough_threads, each))));
      return start(cuda, scatter_add_rows<T>, thread_for_each(owners * each), p, owners,
                   scatter.out.data<T>(), scatter.in.data<T>());
    }
    start(cuda, scatter_add<T>, thread_for_each(p.outer * ceil_div(p.count, rows) * p.inner), p,
          rows, scatter.out.data<T>(), scatter.in.data<T>());
  });
}

}  // namespace reel::kernels
