// x, y, dx and dy are contiguous [rows, length]; weights, biases and their gradients are contiguous
// [length]. xhat stands for (x - mean) / sqrt(variance + epsilon), along each row. Unless a
// kernel is `centred`, it takes the mean for zero, which is RMS norm.
#pragma once

#include <cmath>
#include <cstdint>

#include "reel/core/host_device.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// One row's statistics. The mean is the sum of two numbers, since rounding it to one would be an
/// error as large as the deviation if the mean dwarfs that.
template <class T>
struct RowStatistics {
  static constexpr std::int64_t elements = 3;
  T mean, mean_rest, inverse_deviation;

  /// `sum(term)` adds up term(j) over the row, in float64.
  template <class Sum>
  REEL_HOST_DEVICE static RowStatistics measure(const T* x, std::int64_t length, double epsilon,
                                                bool centred, const Sum& sum) {
    const double exact_mean =
        centred ? sum([=](std::int64_t j) { return double(x[j]); }) / double(length) : 0;
    RowStatistics row{T(exact_mean), T(exact_mean - double(T(exact_mean))), T(0)};
    const double squares = sum([=](std::int64_t j) {
      const double distance = row.centred(x[j]);
      return distance * distance;
    });
    row.inverse_deviation = T(1 / std::sqrt(squares / double(length) + epsilon));
    return row;
  }

  REEL_HOST_DEVICE T centred(T x) const { return (x - mean) - mean_rest; }
  REEL_HOST_DEVICE T xhat(T x) const { return centred(x) * inverse_deviation; }
  /// Of the gradient. A centred row of one has none, where a fused multiply-add would leave its
  /// rounding.
  REEL_HOST_DEVICE T gain(std::int64_t length, bool centred) const {
    return length > 1 || !centred ? inverse_deviation : T(0);
  }
};

/// y = xhat * weight + bias
struct LayerNorm {
  Tensor y;
  Tensor statistics;       // written: a RowStatistics for each row
  Tensor x, weight, bias;  // the bias may be undefined
  double epsilon;
  bool centred = true;
  Tensor first = {}, second = {};  // if defined, x is written too: it is their sum
};
void run(const Cpu&, const LayerNorm&);
void run(const Cuda&, const LayerNorm&);

/// With g = dy * weight: dx = inverse_deviation * (g - mean(g) - xhat * mean(g * xhat))
struct LayerNormInputGradient {
  Tensor dx, dy, x, statistics, weight;
  bool centred = true;
  Tensor addend = {};  // if defined, it is added to dx; it may be dx itself
};
void run(const Cpu&, const LayerNormInputGradient&);
void run(const Cuda&, const LayerNormInputGradient&);

/// dweight = sum(dy * xhat), dbias = sum(dy)
struct LayerNormWeightGradient {
  Tensor dweight, dbias, dy, x, statistics;
};
void run(const Cpu&, const LayerNormWeightGradient&);
void run(const Cuda&, const LayerNormWeightGradient&);
std::int64_t workspace_bytes(const Cpu&, const LayerNormWeightGradient&);
std::int64_t workspace_bytes(const Cuda&, const LayerNormWeightGradient&);

template <class T>
RowStatistics<T>* row_statistics(const Tensor& statistics) {
  static_assert(sizeof(RowStatistics<T>) == RowStatistics<T>::elements * sizeof(T));
  return static_cast<RowStatistics<T>*>(statistics.raw_data());
}

}  // namespace reel::kernels
