#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"
#include "reel/kernels/stretches.h"

#include "cuda/runtime/block_reduce.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

// A thread for each result: neighbours read neighbouring columns.
template <class T>
__global__ void search_columns(Stretches<T> s, std::int64_t results) {
  for (const std::int64_t result : grid_indices(results)) {
    const std::int64_t part = result / s.inner;
    const std::int64_t column = result % s.inner;
    const std::int64_t rows = s.rows(part);
    const T* in = s.in + s.start(part) + column;
    T best = s.sign * in[0];
    std::int64_t winner = 0;
    for (std::int64_t row = 1; row < rows; ++row) {
      if (const T candidate = s.sign * in[row * s.inner]; math::beats(candidate, best)) {
        best = candidate;
        winner = row;
      }
    }
    s.store(part, column, best, winner);
  }
}

// A block for each run. Its threads agree on the value, and then on the first place that has it.
template <class T>
__global__ void search_runs(Stretches<T> s, std::int64_t results) {
  for (const std::int64_t part : block_jobs(results)) {
    const int rows = static_cast<int>(s.rows(part));
    const T* run = s.in + s.start(part);
    T own = s.sign * run[0];
    int winner = 0;
    for (const std::int64_t row : block_indices(rows)) {
      if (const T candidate = s.sign * run[row]; math::beats(candidate, own)) {
        own = candidate;
        winner = static_cast<int>(row);
      }
    }
    const T best = block_reduce(own, [](T a, T b) { return math::beats(b, a) ? b : a; }, 1);
    if (math::beats(best, own)) winner = rows;
    winner = block_reduce(winner, [](int a, int b) { return a < b ? a : b; }, 1);
    if (threadIdx.x == 0) s.store(part, 0, best, winner);
  }
}

}  // namespace

void run(const Cuda& cuda, const Extreme& extreme) {
  const std::int64_t results = extreme.values.numel();
  visit_floating(extreme.in.dtype(), [&]<class T>(T) {
    const Stretches<T> s(extreme);
    if (s.inner == 1 && s.count > warp_threads) {
      start(cuda, search_runs<T>, block_for_each(results, s.rows(0) / 4), s, results);
    } else {
      start(cuda, search_columns<T>, thread_for_each(results), s, results);
    }
  });
}

}  // namespace reel::kernels
