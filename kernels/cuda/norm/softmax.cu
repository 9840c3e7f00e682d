#include "reel/core/visit_dtype.h"
#include "reel/kernels/softmax.h"

#include "cuda/runtime/rows.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void softmax_rows(T* y, const T* x, std::int64_t rows, std::int64_t classes,
                             bool logarithm) {
  for (const std::int64_t row : block_jobs(rows)) {
    const std::int64_t first = row * classes;
    const RowSoftmax<T> softmax(x + first, classes);
    for (const std::int64_t j : block_indices(classes)) {
      y[first + j] = logarithm ? softmax.log_probability(j) : softmax.probability(j);
    }
  }
}

template <class T>
__global__ void softmax_gradient(T* dx, const T* dy, const T* y, std::int64_t rows,
                                 std::int64_t classes, bool logarithm) {
  for (const std::int64_t row : block_jobs(rows)) {
    const std::int64_t first = row * classes;
    const T sum = row_sum(
        classes, [&](std::int64_t j) { return dy[first + j] * (logarithm ? T(1) : y[first + j]); });
    for (const std::int64_t j : block_indices(classes)) {
      const std::int64_t i = first + j;
      dx[i] = logarithm ? dy[i] - math::exp(y[i]) * sum : y[i] * (dy[i] - sum);
    }
  }
}

}  // namespace

void run(const Cuda& cuda, const Softmax& softmax) {
  const std::int64_t rows = softmax.x.size(0);
  const std::int64_t classes = softmax.x.size(1);
  visit_floating(softmax.x.dtype(), [&]<class T>(T) {
    start(cuda, softmax_rows<T>, block_for_each_row(rows, classes), softmax.y.data<T>(),
          softmax.x.data<T>(), rows, classes, softmax.logarithm);
  });
}

void run(const Cuda& cuda, const SoftmaxGradient& gradient) {
  const std::int64_t rows = gradient.y.size(0);
  const std::int64_t classes = gradient.y.size(1);
  visit_floating(gradient.y.dtype(), [&]<class T>(T) {
    start(cuda, softmax_gradient<T>, block_for_each_row(rows, classes), gradient.dx.data<T>(),
          gradient.dy.data<T>(), gradient.y.data<T>(), rows, classes, gradient.logarithm);
  });
}

}  // namespace reel::kernels
