#include "reel/kernels/order.h"

#include "cuda/runtime/rows.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

// A bitonic network whose comparisons all point one way, so places past the end need not exist.
template <class T>
__global__ void sort_rows(std::int64_t* all, const T* x, std::int64_t rows, std::int64_t length,
                          bool descending) {
  for (const std::int64_t row : block_jobs(rows)) {
    std::int64_t* places = all + row * length;
    for (const std::int64_t j : block_indices(length)) places[j] = j;
    for (std::int64_t half = 1; half < length; half *= 2) {
      for (std::int64_t distance = half; distance > 0; distance /= 2) {
        __syncthreads();
        for (const std::int64_t j : block_indices(length)) {
          const std::int64_t other = j ^ (distance == half ? 2 * half - 1 : distance);
          if (other < j || other >= length) continue;
          const std::int64_t a = places[j];
          const std::int64_t b = places[other];
          if (precedes(x + row * length, a, b, descending)) continue;
          places[j] = b;
          places[other] = a;
        }
      }
    }
  }
}

// Each thread adds up a stretch of the row, and then goes over it again from the sum before it.
template <class T>
__global__ void scan_rows(T* y, const T* x, std::int64_t rows, std::int64_t length, bool reverse) {
  __shared__ RunningSum<T> totals[block_threads];
  const std::int64_t stretch = ceil_div(length, blockDim.x);
  const std::int64_t first = threadIdx.x * stretch;
  const std::int64_t stop = std::min(first + stretch, length);
  for (const std::int64_t row : block_jobs(rows)) {
    const auto at = [&](std::int64_t j) { return row * length + (reverse ? length - 1 - j : j); };
    RunningSum<T> sum = 0;
    for (std::int64_t j = first; j < stop; ++j) sum += x[at(j)];
    totals[threadIdx.x] = sum;
    __syncthreads();
    sum = 0;
    for (unsigned thread = 0; thread < threadIdx.x; ++thread) sum += totals[thread];
    for (std::int64_t j = first; j < stop; ++j) y[at(j)] = T(sum += x[at(j)]);
    __syncthreads();
  }
}

}  // namespace

void run(const Cuda& cuda, const Argsort& sort) {
  const std::int64_t rows = sort.x.size(0);
  const std::int64_t length = sort.x.size(1);
  visit_ordered(sort.x.dtype(), [&]<class T>(T) {
    start(cuda, sort_rows<T>, block_for_each_row(rows, length), sort.places.data<std::int64_t>(),
          sort.x.data<T>(), rows, length, sort.descending);
  });
}

void run(const Cuda& cuda, const CumulativeSum& scan) {
  const std::int64_t rows = scan.x.size(0);
  const std::int64_t length = scan.x.size(1);
  visit_ordered(scan.x.dtype(), [&]<class T>(T) {
    start(cuda, scan_rows<T>, block_for_each_row(rows, length), scan.y.data<T>(), scan.x.data<T>(),
          rows, length, scan.reverse);
  });
}

}  // namespace reel::kernels
