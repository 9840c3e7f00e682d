#include <limits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/fused.h"

#include "cuda/runtime/fault.cuh"
#include "cuda/runtime/grid_sum.cuh"
#include "cuda/runtime/rows.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
struct RowPass {
  ClassRows<T> rows;
  /// Null if only the gradient is wanted: the loss then is 0.
  Fault* faults;
  T* dlogits;  // or null

  /// Returns the row's loss, and writes `factor` times its gradient. The whole block calls it.
  __device__ T operator()(std::int64_t row, T factor = 0) const {
    const auto share = [&](std::int64_t j) { return rows.share(row, j); };
    if (rows.is_ignored(row) || rows.is_out_of_range(row)) {
      write(row, [](std::int64_t) { return T(0); });
      if (!faults || rows.is_ignored(row)) return 0;
      if (threadIdx.x == 0) {
        report(faults, {Fault::class_index, double(rows.indices[row]), rows.classes});
      }
      return std::numeric_limits<T>::quiet_NaN();
    }

    const T* x = rows.logits + row * rows.classes;
    if (rows.normalised) {
      write(row, [&](std::int64_t j) { return -factor * share(j); });
      return -rows.weight(rows.indices[row]) * x[rows.indices[row]];
    }
    const RowSoftmax<T> softmax(x, rows.classes);
    if (dlogits) {
      const T mass =
          rows.has_one_class() ? rows.weight(rows.indices[row]) : row_sum(rows.classes, share);
      write(row,
            [&](std::int64_t j) { return factor * (softmax.probability(j) * mass - share(j)); });
    }
    if (!faults) return 0;
    const auto term = [&](T weight, std::int64_t j) {
      return weight == 0 ? T(0) : weight * -softmax.log_probability(j);
    };
    if (rows.has_one_class()) return term(rows.weight(rows.indices[row]), rows.indices[row]);
    return row_sum(rows.classes, [&](std::int64_t j) { return term(share(j), j); });
  }

  template <class Slope>
  __device__ void write(std::int64_t row, const Slope& slope) const {
    if (!dlogits) return;
    for (const std::int64_t j : block_indices(rows.classes)) {
      dlogits[row * rows.classes + j] = slope(j);
    }
  }
};

template <class T>
__global__ void cross_entropy(T* losses, T* row_weights, RowPass<T> pass) {
  const ClassRows<T>& rows = pass.rows;
  for (const std::int64_t row : block_jobs(rows.count)) {
    const T loss = pass(row);
    if (threadIdx.x != 0) continue;
    losses[row] = loss;
    const bool counts = !rows.is_ignored(row) && !rows.is_out_of_range(row);
    if (row_weights) row_weights[row] = counts ? rows.weight(rows.indices[row]) : T(0);
  }
}

template <class T>
__global__ void cross_entropy_gradient(const T* dloss, std::int64_t dloss_stride, T scale,
                                       RowPass<T> pass) {
  for (const std::int64_t row : block_jobs(pass.rows.count)) {
    pass(row, scale * dloss[row * dloss_stride]);
  }
}

template <class T>
__global__ void cross_entropy_with_gradient(GridSum<T> loss, T dloss, RowPass<T> pass) {
  double sum = 0;
  const T factor = T(loss.scale) * dloss;
  for (const std::int64_t row : block_jobs(pass.rows.count)) sum += pass(row, factor);
  loss.add(sum);
}

Grid grid_of(const Classification& problem) {
  const std::int64_t classes = problem.logits.size(1);
  return block_for_each_row(problem.logits.numel() / classes, classes);
}

}  // namespace

void run(const Cuda& cuda, const CrossEntropy& entropy) {
  visit_floating(entropy.losses.dtype(), [&]<class T>(T) {
    const RowPass<T> pass{ClassRows<T>(entropy.problem), cuda.backend->fault_record(), nullptr};
    start(cuda, cross_entropy<T>, grid_of(entropy.problem), entropy.losses.data<T>(),
          entropy.row_weights.data<T>(), pass);
  });
}

void run(const Cuda& cuda, const CrossEntropyGradient& gradient) {
  const std::int64_t dloss_stride = gradient.dloss.numel() == 1 ? 0 : 1;
  visit_floating(gradient.dlogits.dtype(), [&]<class T>(T) {
    const RowPass<T> pass{ClassRows<T>(gradient.problem), nullptr, gradient.dlogits.data<T>()};
    start(cuda, cross_entropy_gradient<T>, grid_of(gradient.problem), gradient.dloss.data<T>(),
          dloss_stride, T(gradient.scale), pass);
  });
}

std::int64_t workspace_bytes(const Cuda&, const CrossEntropyWithGradient& fused) {
  return grid_sum_workspace(grid_of(fused.problem));
}

void run(const Cuda& cuda, const CrossEntropyWithGradient& fused) {
  visit_floating(fused.loss.dtype(), [&]<class T>(T) {
    const RowPass<T> pass{ClassRows<T>(fused.problem), cuda.backend->fault_record(),
                          fused.dlogits.data<T>()};
    start(cuda, cross_entropy_with_gradient<T>, grid_of(fused.problem),
          GridSum<T>(cuda, fused.loss.data<T>(), fused.scale), T(fused.dloss), pass);
  });
}

}  // namespace reel::kernels
