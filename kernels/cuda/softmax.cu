// One block takes each row. Later passes over the row find it in the cache.
#include <cmath>
#include <limits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"
#include "reel/kernels/softmax.h"

#include "block_reduce.cuh"
#include "fault.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

struct Rows {
  std::int64_t count, classes;

  explicit Rows(const Tensor& matrix) : count(matrix.size(0)), classes(matrix.size(1)) {}

  Grid grid() const {
    constexpr int least_classes_per_thread = 4;
    return block_for_each(count, classes / least_classes_per_thread);
  }
};

/// The sum of term(j) over a row, carried in float64. The whole block calls it.
template <class Term>
__device__ auto row_sum(std::int64_t classes, const Term& term) {
  double sum = 0;
  for (const std::int64_t j : block_indices(classes)) sum += term(j);
  return static_cast<decltype(term(0))>(block_sum(sum));
}

/// The softmax of one row of logits. The whole block constructs it.
template <class T>
class RowSoftmax {
 public:
  __device__ RowSoftmax(const T* logits, std::int64_t classes) : logits_(logits) {
    for (const std::int64_t j : block_indices(classes)) peak_ = std::fmax(peak_, logits[j]);
    peak_ = block_max(peak_);
    total_ = row_sum(classes, [&](std::int64_t j) { return math::exp(logits[j] - peak_); });
    log_total_ = std::log(total_);
  }

  __device__ T probability(std::int64_t j) const { return math::exp(logits_[j] - peak_) / total_; }
  /// -log(probability)
  __device__ T surprise(std::int64_t j) const { return log_total_ - (logits_[j] - peak_); }

 private:
  const T* logits_;
  T peak_ = -std::numeric_limits<T>::infinity();
  T total_, log_total_;
};

template <class T>
__global__ void softmax_rows(T* y, const T* x, Rows rows) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    const std::int64_t first = row * rows.classes;
    const RowSoftmax<T> softmax(x + first, rows.classes);
    for (const std::int64_t j : block_indices(rows.classes)) y[first + j] = softmax.probability(j);
  }
}

template <class T>
__global__ void softmax_gradient(T* dx, const T* dy, const T* y, Rows rows) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    const std::int64_t first = row * rows.classes;
    const T dot =
        row_sum(rows.classes, [&](std::int64_t j) { return dy[first + j] * y[first + j]; });
    for (const std::int64_t j : block_indices(rows.classes)) {
      dx[first + j] = y[first + j] * (dy[first + j] - dot);
    }
  }
}

template <class T>
__global__ void index_entropy(T* losses, const T* logits, const std::int64_t* indices, Rows rows,
                              Fault* faults) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    const RowSoftmax<T> softmax(logits + row * rows.classes, rows.classes);
    if (threadIdx.x != 0) continue;
    const std::int64_t index = indices[row];
    const bool valid = index >= 0 && index < rows.classes;
    if (!valid) report(faults, {Fault::class_index, double(index), rows.classes});
    losses[row] = valid ? softmax.surprise(index) : std::numeric_limits<T>::quiet_NaN();
  }
}

template <class T>
__global__ void index_entropy_gradient(T* dlogits, const T* logits, const std::int64_t* indices,
                                       const T* dloss, T scale, Rows rows) {
  const T factor = scale * *dloss;
  for (const std::int64_t row : block_jobs(rows.count)) {
    const std::int64_t first = row * rows.classes;
    const RowSoftmax<T> softmax(logits + first, rows.classes);
    const std::int64_t index = indices[row];
    for (const std::int64_t j : block_indices(rows.classes)) {
      dlogits[first + j] = factor * (softmax.probability(j) - T(j == index));
    }
  }
}

template <class T>
__global__ void soft_entropy(T* losses, const T* logits, const T* target, Rows rows) {
  for (const std::int64_t row : block_jobs(rows.count)) {
    const std::int64_t first = row * rows.classes;
    const RowSoftmax<T> softmax(logits + first, rows.classes);
    const T loss = row_sum(rows.classes, [&](std::int64_t j) {
      return target[first + j] == 0 ? T(0) : target[first + j] * softmax.surprise(j);
    });
    if (threadIdx.x == 0) losses[row] = loss;
  }
}

template <class T>
__global__ void soft_entropy_gradient(T* dlogits, const T* logits, const T* target, const T* dloss,
                                      T scale, Rows rows) {
  const T factor = scale * *dloss;
  for (const std::int64_t row : block_jobs(rows.count)) {
    const std::int64_t first = row * rows.classes;
    const RowSoftmax<T> softmax(logits + first, rows.classes);
    const T mass = row_sum(rows.classes, [&](std::int64_t j) { return target[first + j]; });
    for (const std::int64_t j : block_indices(rows.classes)) {
      dlogits[first + j] = factor * (softmax.probability(j) * mass - target[first + j]);
    }
  }
}

}  // namespace

void run(const Cuda& cuda, const Softmax& softmax) {
  const Rows rows(softmax.x);
  visit_floating(softmax.x.dtype(), [&]<class T>(T) {
    start(cuda, softmax_rows<T>, rows.grid(), softmax.y.data<T>(), softmax.x.data<T>(), rows);
  });
}

void run(const Cuda& cuda, const SoftmaxGradient& gradient) {
  const Rows rows(gradient.y);
  visit_floating(gradient.y.dtype(), [&]<class T>(T) {
    start(cuda, softmax_gradient<T>, rows.grid(), gradient.dx.data<T>(), gradient.dy.data<T>(),
          gradient.y.data<T>(), rows);
  });
}

void run(const Cuda& cuda, const CrossEntropy& entropy) {
  const Rows rows(entropy.logits);
  visit_floating(entropy.logits.dtype(), [&]<class T>(T) {
    T* losses = entropy.losses.data<T>();
    const T* logits = entropy.logits.data<T>();
    if (entropy.target.dtype() == DType::int64) {
      start(cuda, index_entropy<T>, rows.grid(), losses, logits,
            entropy.target.data<std::int64_t>(), rows, cuda.backend->fault_record());
    } else {
      start(cuda, soft_entropy<T>, rows.grid(), losses, logits, entropy.target.data<T>(), rows);
    }
  });
}

void run(const Cuda& cuda, const CrossEntropyGradient& gradient) {
  const Rows rows(gradient.logits);
  visit_floating(gradient.logits.dtype(), [&]<class T>(T) {
    const auto start_with = [&](auto kernel, const auto* target) {
      start(cuda, kernel, rows.grid(), gradient.dlogits.data<T>(), gradient.logits.data<T>(),
            target, gradient.dloss.data<T>(), T(gradient.scale), rows);
    };
    if (gradient.target.dtype() == DType::int64) {
      start_with(index_entropy_gradient<T>, gradient.target.data<std::int64_t>());
    } else {
      start_with(soft_entropy_gradient<T>, gradient.target.data<T>());
    }
  });
}

}  // namespace reel::kernels
