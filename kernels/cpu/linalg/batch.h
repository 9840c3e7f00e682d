// Going through a batch of matrices, any of which may turn out to be unfit.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "reel/core/error.h"
#include "reel/core/tensor.h"

#include "cpu/runtime/vectorized.h"

namespace reel::kernels::cpu {

/// What is wrong with one matrix, as the rest of a sentence that starts with "the matrix".
class Defect : public Error {
 public:
  using Error::Error;
};

std::int64_t matrices_in(const Tensor& batch);

/// Elements from the start of `batch` to its matrix number `index`.
std::int64_t matrix_offset(const Tensor& batch, std::int64_t index);

/// Null for an undefined tensor.
template <class T>
T* matrix_at(const Tensor& batch, std::int64_t index) {
  return batch.defined() ? batch.data<T>() + matrix_offset(batch, index) : nullptr;
}

/// Calls `body(index, worker)` for each matrix. It may throw: the exception of the lowest index is
/// thrown again afterwards, a Defect as an Error from `op`.
void for_each_matrix(std::string_view op, int threads, const Tensor& batch,
                     FunctionRef<void(std::int64_t, int)> body);

/// For use inside vectorized().
template <class T>
T largest_magnitude(const T* values, std::int64_t count) {
  return fold(
      count, T(0), [=](std::int64_t i) { return std::abs(values[i]); },
      [](T a, T b) { return a > b ? a : b; });
}

}  // namespace reel::kernels::cpu
