#include "cpu/linalg/batch.h"

#include <cmath>
#include <exception>
#include <functional>
#include <limits>
#include <mutex>
#include <span>

#include "reel/core/fail.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/factorisations.h"

namespace reel::kernels {
namespace {

using namespace cpu;

Shape batch_shape(const Tensor& batch) {
  return Shape(std::span(batch.shape().begin(), batch.dim() - 2));
}

// Where element number `index` lies in `shape`.
Shape position_of(std::int64_t index, const Shape& shape) {
  Shape position = shape;
  for (int d = shape.size() - 1; d >= 0; --d) {
    position[d] = index % shape[d];
    index /= shape[d];
  }
  return position;
}

template <class T>
void expect_symmetric(const T* a, std::int64_t n) {
  T largest = 0;
  vectorized([=, &largest] { largest = largest_magnitude(a, n * n); });
  const T tolerance = std::sqrt(std::numeric_limits<T>::epsilon()) * largest;

  constexpr std::int64_t together = 8;  // rows, whose mirror images share cache lines
  for (std::int64_t top = 0; top < n; top += together) {
    for (std::int64_t j = top; j < n; ++j) {
      for (std::int64_t i = top; i < std::min(top + together, j); ++i) {
        if (std::abs(a[i * n + j] - a[j * n + i]) <= tolerance) continue;
        throw Defect(fmt::format("is not symmetric: [{0}, {1}] is {2}, but [{1}, {0}] is {3}", i, j,
                                 a[i * n + j], a[j * n + i]));
      }
    }
  }
}

}  // namespace

std::int64_t cpu::matrices_in(const Tensor& batch) { return batch_shape(batch).numel(); }

std::int64_t cpu::matrix_offset(const Tensor& batch, std::int64_t index) {
  if (batch.size(-2) == 0 || batch.size(-1) == 0) return 0;
  std::int64_t offset = 0;
  for (int d = batch.dim() - 3; d >= 0; --d) {
    offset += index % batch.shape()[d] * batch.strides()[d];
    index /= batch.shape()[d];
  }
  return offset;
}

void cpu::for_each_matrix(std::string_view op, int threads, const Tensor& batch,
                          FunctionRef<void(std::int64_t, int)> body) {
  const std::int64_t count = matrices_in(batch);
  constexpr std::int64_t overhead = 256;  // of a matrix, in elements
  const std::int64_t grain = ceil_div(task_elements, batch.size(-2) * batch.size(-1) + overhead);

  std::mutex mutex;
  std::int64_t first_failed = count;
  std::exception_ptr failure;
  parallel_for(threads, ceil_div(count, grain), [&](std::int64_t task, int worker) {
    std::int64_t index = task * grain;
    try {
      for (; index < std::min(count, (task + 1) * grain); ++index) body(index, worker);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (index > first_failed) return;
      first_failed = index;
      failure = std::current_exception();
    }
  });
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Defect& defect) {
    if (batch.dim() == 2) fail("{}: the matrix {}", op, defect.what());
    fail("{}: matrix {} of the batch {}", op,
         to_string(position_of(first_failed, batch_shape(batch))), defect.what());
  }
}

void run(const Cpu&, const ExpectFinite& expect) {
  visit_floating(expect.values.dtype(), [&]<class T>(T) {
    const T* values = expect.values.data<T>();
    const std::int64_t count = expect.values.numel();
    T zero_or_nan = 0;
    vectorized([=, &zero_or_nan] {
      zero_or_nan = fold(count, T(0), [=](std::int64_t i) { return values[i] * 0; }, std::plus());
    });
    if (zero_or_nan == 0) return;
    const T* bad = std::find_if(values, values + count, [](T x) { return !std::isfinite(x); });
    fail("{}: expected finite values, but {} has {} at {}", expect.op, expect.name,
         std::isnan(*bad) ? std::abs(*bad) : *bad,
         to_string(position_of(bad - values, expect.values.shape())));
  });
}

void run(const Cpu& cpu, const ExpectSymmetric& expect) {
  visit_floating(expect.a.dtype(), [&]<class T>(T) {
    for_each_matrix(expect.op, cpu.threads, expect.a, [&](std::int64_t index, int) {
      expect_symmetric(matrix_at<T>(expect.a, index), expect.a.size(-1));
    });
  });
}

}  // namespace reel::kernels
