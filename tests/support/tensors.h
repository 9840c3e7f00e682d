#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>

#include "reel/core/tensor.h"

namespace reel::testing {

/// A CPU tensor that holds 0, 1, 2, ... in row-major order.
template <class T = float>
Tensor counting(const Shape& shape) {
  std::vector<T> values(shape.numel());
  std::iota(values.begin(), values.end(), T{0});
  return Tensor::from(values, shape);
}

/// A float32 CPU tensor.
inline Tensor floats(const std::vector<float>& values, const Shape& shape = {-1}) {
  return Tensor::from(values, shape);
}

inline std::vector<double> values_of(const Tensor& tensor) { return tensor.to_vector<double>(); }

/// Matches a vector of numbers that are each within `tolerance` of `expected`. NaN matches NaN.
inline ::testing::Matcher<std::vector<double>> are(const std::vector<double>& expected,
                                                   double tolerance = 0) {
  return ::testing::Pointwise(::testing::NanSensitiveDoubleNear(tolerance), expected);
}

}  // namespace reel::testing
