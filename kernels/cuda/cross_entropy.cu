#include <limits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/cross_entropy.h"

#include "fault.cuh"
#include "rows.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// The whole block calls it.
template <class T>
__device__ T row_loss(const ClassRows<T>& rows, std::int64_t row) {
  const T* x = rows.logits + row * rows.classes;
  if (rows.normalised) return -rows.weight(rows.indices[row]) * x[rows.indices[row]];

  const RowSoftmax<T> softmax(x, rows.classes);
  const auto term = [&](T share, std::int64_t j) {
    return share == 0 ? T(0) : share * -softmax.log_probability(j);
  };
  if (rows.has_one_class()) return term(rows.weight(rows.indices[row]), rows.indices[row]);
  return row_sum(rows.classes, [&](std::int64_t j) { return term(rows.share(row, j), j); });
}

template <class T>
__global__ void cross_entropy(T* losses, T* row_weights, ClassRows<T> rows, Fault* faults) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    const bool faulty = rows.is_out_of_range(row);
    const bool counts = !faulty && !rows.is_ignored(row);
    const T loss = counts ? row_loss(rows, row) : T(0);
    if (threadIdx.x != 0) continue;
    if (faulty) report(faults, {Fault::class_index, double(rows.indices[row]), rows.classes});
    losses[row] = faulty ? std::numeric_limits<T>::quiet_NaN() : loss;
    if (row_weights) row_weights[row] = counts ? rows.weight(rows.indices[row]) : T(0);
  }
}

template <class T>
__global__ void cross_entropy_gradient(T* dlogits, const T* dloss, std::int64_t dloss_stride,
                                       T scale, ClassRows<T> rows) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    T* out = dlogits + row * rows.classes;
    const T factor = scale * dloss[row * dloss_stride];
    const auto share = [&](std::int64_t j) { return rows.share(row, j); };
    if (rows.is_ignored(row) || rows.is_out_of_range(row)) {
      for (const std::int64_t j : block_indices(rows.classes)) out[j] = 0;
    } else if (rows.normalised) {
      for (const std::int64_t j : block_indices(rows.classes)) out[j] = -factor * share(j);
    } else {
      const RowSoftmax<T> softmax(rows.logits + row * rows.classes, rows.classes);
      const T mass =
          rows.has_one_class() ? rows.weight(rows.indices[row]) : row_sum(rows.classes, share);
      for (const std::int64_t j : block_indices(rows.classes)) {
        out[j] = factor * (softmax.probability(j) * mass - share(j));
      }
    }
  }
}

}  // namespace

void run(const Cuda& cuda, const CrossEntropy& entropy) {
  visit_floating(entropy.losses.dtype(), [&]<class T>(T) {
    const ClassRows<T> rows(entropy.problem);
    start(cuda, cross_entropy<T>, block_for_each_row(rows.count, rows.classes),
          entropy.losses.data<T>(), entropy.row_weights.data<T>(), rows,
          cuda.backend->fault_record());
  });
}

void run(const Cuda& cuda, const CrossEntropyGradient& gradient) {
  const std::int64_t dloss_stride = gradient.dloss.numel() == 1 ? 0 : 1;
  visit_floating(gradient.dlogits.dtype(), [&]<class T>(T) {
    const ClassRows<T> rows(gradient.problem);
    start(cuda, cross_entropy_gradient<T>, block_for_each_row(rows.count, rows.classes),
          gradient.dlogits.data<T>(), gradient.dloss.data<T>(), dloss_stride, T(gradient.scale),
          rows);
  });
}

}  // namespace reel::kernels
