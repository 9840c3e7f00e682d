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
    start(cuda, scatter_add<T>, thread_for_each(p.outer * ceil_div(p.count, rows) * p.inner), p,
          rows, scatter.out.data<T>(), scatter.in.data<T>());
  });
}

}  // namespace reel::kernels
