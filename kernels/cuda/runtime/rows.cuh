// For kernels in which one block takes each row of a contiguous matrix. Later passes over the row
// find it in the cache.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "reel/kernels/math.h"

#include "cuda/runtime/block_reduce.cuh"

namespace reel::kernels::gpu {

inline Grid block_for_each_row(std::int64_t rows, std::int64_t length) {
  constexpr int least_elements_per_thread = 4;
  return block_for_each(rows, length / least_elements_per_thread);
}

/// The sum of term(j) over a row, carried in float64. The whole block calls it.
template <class Term>
__device__ auto row_sum(std::int64_t length, const Term& term) {
  double sum = 0;
  for (const std::int64_t j : block_indices(length)) sum += term(j);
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
  __device__ T log_probability(std::int64_t j) const { return (logits_[j] - peak_) - log_total_; }

 private:
  const T* logits_;
  T peak_ = -std::numeric_limits<T>::infinity();
  T total_, log_total_;
};

}  // namespace reel::kernels::gpu
