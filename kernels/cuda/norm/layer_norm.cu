#include "reel/core/visit_dtype.h"
#include "reel/kernels/layer_norm.h"

#include "cuda/reduce/column_sums.cuh"
#include "cuda/runtime/rows.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void layer_norm(T* y, RowStatistics<T>* statistics, T* x, const T* left, const T* right,
                           const T* weight, const T* bias, std::int64_t rows, std::int64_t length,
                           double epsilon, bool centred) {
  const auto sum = [&](const auto& term) { return row_sum(length, term); };
  for (const std::int64_t row : block_jobs(rows)) {
    const std::int64_t first = row * length;
    if (left != nullptr) {  // each thread reads back only what it has written
      for (const std::int64_t j : block_indices(length))
        x[first + j] = left[first + j] + right[first + j];
    }
    const auto measured = RowStatistics<T>::measure(x + first, length, epsilon, centred, sum);
    if (threadIdx.x == 0) statistics[row] = measured;
    for (const std::int64_t j : block_indices(length)) {
      y[first + j] = measured.xhat(x[first + j]) * weight[j] + (bias ? bias[j] : T(0));
    }
  }
}

template <class T>
__global__ void layer_norm_gradient(T* dx, const T* addend, const T* dy, const T* x,
                                    const RowStatistics<T>* statistics, const T* weight,
                                    std::int64_t rows, std::int64_t length, bool centred) {
  for (const std::int64_t row : block_jobs(rows)) {
    const std::int64_t first = row * length;
    const RowStatistics<T> measured = statistics[row];
    const auto g = [&](std::int64_t j) { return dy[first + j] * weight[j]; };
    const auto xhat = [&](std::int64_t j) { return measured.xhat(x[first + j]); };
    const T shift = centred ? row_sum(length, g) / T(length) : T(0);
    const T stretch = row_sum(length, [&](std::int64_t j) { return g(j) * xhat(j); }) / T(length);
    for (const std::int64_t j : block_indices(length)) {
      dx[first + j] = measured.gain(length, centred) * (g(j) - shift - xhat(j) * stretch) +
                      (addend ? addend[first + j] : T(0));
    }
  }
}

template <class T>
struct AffineTerms {
  const T *dy, *x;
  const RowStatistics<T>* statistics;

  __device__ Terms<T, 2> operator()(const Entry& entry) const {
    return {dy[entry.at] * statistics[entry.row].xhat(x[entry.at]), dy[entry.at]};
  }
};

template <class T>
struct StoreAffine {
  T *dweight, *dbias;

  __device__ void operator()(std::int64_t j, const Sums<2>& sums) const {
    dweight[j] = T(sums[0]);
    dbias[j] = T(sums[1]);
  }
};

ColumnPlan column_plan(const Tensor& x) { return {1, x.size(0), x.size(1)}; }

}  // namespace

void run(const Cuda& cuda, const LayerNorm& norm) {
  const std::int64_t rows = norm.x.size(0);
  const std::int64_t length = norm.x.size(1);
  visit_floating(norm.x.dtype(), [&]<class T>(T) {
    start(cuda, layer_norm<T>, block_for_each_row(rows, length), norm.y.data<T>(),
          row_statistics<T>(norm.statistics), norm.x.data<T>(), norm.first.data<T>(),
          norm.second.data<T>(), norm.weight.data<T>(), norm.bias.data<T>(), rows, length,
          norm.epsilon, norm.centred);
  });
}

void run(const Cuda& cuda, const LayerNormInputGradient& gradient) {
  const std::int64_t rows = gradient.x.size(0);
  const std::int64_t length = gradient.x.size(1);
  visit_floating(gradient.x.dtype(), [&]<class T>(T) {
    start(cuda, layer_norm_gradient<T>, block_for_each_row(rows, length), gradient.dx.data<T>(),
          gradient.addend.data<T>(), gradient.dy.data<T>(), gradient.x.data<T>(),
          row_statistics<T>(gradient.statistics), gradient.weight.data<T>(), rows, length,
          gradient.centred);
  });
}

std::int64_t workspace_bytes(const Cuda&, const LayerNormWeightGradient& gradient) {
  return column_sums_workspace<2>(column_plan(gradient.x));
}

void run(const Cuda& cuda, const LayerNormWeightGradient& gradient) {
  visit_floating(gradient.x.dtype(), [&]<class T>(T) {
    const AffineTerms<T> terms{gradient.dy.data<T>(), gradient.x.data<T>(),
                               row_statistics<T>(gradient.statistics)};
    column_sums<2>(cuda, column_plan(gradient.x), terms,
                   StoreAffine<T>{gradient.dweight.data<T>(), gradient.dbias.data<T>()});
  });
}

}  // namespace reel::kernels
