#include "reel/core/visit_dtype.h"
#include "reel/kernels/linalg.h"

#include "cuda/reduce/column_sums.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// A thread divides once, and from then on steps through rows and columns.
template <class T>
__global__ void outer_product(T* out, const T* a, const T* b, std::int64_t count,
                              std::int64_t columns) {
  const Indices indices = grid_indices(count);
  const std::int64_t down = indices.step / columns;
  const std::int64_t across = indices.step % columns;
  std::int64_t row = indices.first / columns;
  std::int64_t column = indices.first % columns;
  for (const std::int64_t i : indices) {
    out[i] = a[row] * b[column];
    const bool wraps = column + across >= columns;
    row += wraps ? down + 1 : down;
    column += wraps ? across - columns : across;
  }
}

template <class T>
struct SquareOf {
  const T* in;

  using Sums = Squares<T>::Sums;

  __device__ Sums operator()(const Entry& entry) const { return Squares<T>::of(in[entry.at]); }
};

template <class T>
struct StoreRoot {
  T* out;

  using Sums = Squares<T>::Sums;

  __device__ void operator()(std::int64_t j, const Sums& sums) const {
    out[j] = Squares<T>::root(sums);
  }
};

ColumnPlan plan_of(const Norm& norm) { return {norm.in.size(0), norm.in.size(1), norm.in.size(2)}; }

template <class T>
__global__ void keep_band(T* out, const T* in, std::int64_t count, std::int64_t rows,
                          std::int64_t columns, std::int64_t lowest, std::int64_t highest) {
  for (const std::int64_t i : grid_indices(count)) {
    const std::int64_t diagonal = i % columns - i / columns % rows;
    out[i] = diagonal >= lowest && diagonal <= highest ? in[i] : T(0);
  }
}

}  // namespace

void run(const Cuda& cuda, const Outer& outer) {
  constexpr int per_thread = 8;
  const std::int64_t count = outer.out.numel();
  visit_floating(outer.out.dtype(), [&]<class T>(T) {
    start(cuda, outer_product<T>, thread_for_each(ceil_div(count, per_thread)), outer.out.data<T>(),
          outer.a.data<T>(), outer.b.data<T>(), count, outer.b.numel());
  });
}

std::int64_t workspace_bytes(const Cuda&, const Norm& norm) {
  return visit_floating(norm.in.dtype(), [&]<class T>(T) {
    return column_sums_workspace<Squares<T>::terms>(plan_of(norm));
  });
}

void run(const Cuda& cuda, const Norm& norm) {
  visit_floating(norm.in.dtype(), [&]<class T>(T) {
    column_sums<Squares<T>::terms>(cuda, plan_of(norm), SquareOf<T>{norm.in.data<T>()},
                                   StoreRoot<T>{norm.out.data<T>()});
  });
}

void run(const Cuda& cuda, const Band& band) {
  const std::int64_t count = band.out.numel();
  visit_floating(band.in.dtype(), [&]<class T>(T) {
    start(cuda, keep_band<T>, thread_for_each(count), band.out.data<T>(), band.in.data<T>(), count,
          band.in.size(-2), band.in.size(-1), band.lowest, band.highest);
  });
}

}  // namespace reel::kernels
