// What each op means, as naive float64 loops that share nothing with the kernels. They compute
// with dual numbers, so each one also gives its exact derivative along any chosen direction.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <vector>

#include "reel/autograd/functional.h"

namespace reel::reference {

struct Real {
  Real(double value = 0, double slope = 0) : value(value), slope(slope) {}

  double value;
  double slope;
  /// So close to relu's corner that float32 may round to the other side, where the slope differs.
  bool at_corner = false;
};

inline Real operator+(Real a, Real b) { return {a.value + b.value, a.slope + b.slope}; }
inline Real operator-(Real a, Real b) { return {a.value - b.value, a.slope - b.slope}; }
inline Real operator-(Real a) { return {-a.value, -a.slope}; }
inline Real operator*(Real a, Real b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
inline Real operator/(Real a, Real b) {
  return {a.value / b.value, (a.slope * b.value - a.value * b.slope) / (b.value * b.value)};
}
inline Real erf(Real x) {
  return {std::erf(x.value), x.slope * 2 * std::numbers::inv_sqrtpi * std::exp(-x.value * x.value)};
}
inline Real exp(Real x) { return {std::exp(x.value), x.slope * std::exp(x.value)}; }
inline Real log(Real x) { return {std::log(x.value), x.slope / x.value}; }
inline Real sqrt(Real x) { return {std::sqrt(x.value), x.slope / (2 * std::sqrt(x.value))}; }
inline Real sigmoid(Real x) { return 1 / (1 + exp(-x)); }
inline Real logsigmoid(Real x) { return -log(1 + exp(-x)); }
inline Real tanh(Real x) { return 2 * sigmoid(2 * x) - 1; }
Real relu(Real x);

using Index = Shape;

/// Row-major.
struct Array {
  explicit Array(const Shape& shape) : shape(shape), values(shape.numel()) {}

  /// Broadcasts: surplus leading indices are ignored, as is the index along a size of 1.
  std::int64_t offset(const Index& index) const;
  Real& operator[](const Index& index) { return values[offset(index)]; }
  Real operator[](const Index& index) const { return values[offset(index)]; }

  Shape shape;
  std::vector<Real> values;
};

/// Visits in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit);

Array tabulate(const Shape& shape, const std::function<Real(const Index&)>& element);
Array map(const Array& x, const std::function<Real(Real)>& formula);
Array zip(const Array& a, const Array& b, const std::function<Real(Real, Real)>& formula);
Array activate(const Array& x, Activation activation);

Dims all_dims(const Shape& shape);
Array sum(const Array& x, const Dims& dims, bool keepdim = false);
Array mean(const Array& x, const Dims& dims, bool keepdim = false);

Array reshape(const Array& x, const Shape& shape);
Array permute(const Array& x, const Dims& order);
/// `count` elements along `dim`, from `first` on.
Array take(const Array& x, int dim, std::int64_t first, std::int64_t count, std::int64_t step);

Array softmax(const Array& x, int dim);
Array matmul(const Array& a, const Array& b);
Array linear(const Array& x, const Array& weight);
Array conv2d(const Array& x, const Array& weight, const Conv2dOptions& options);
Array max_pool2d(const Array& x, Size2d kernel, Size2d stride, Size2d padding);
Array avg_pool2d(const Array& x, Size2d kernel, Size2d stride, Size2d padding);

/// [C] as [C, 1, ...], which broadcasts against `like` [N, C, ...].
Array per_channel(const Array& values, const Array& like);
/// Of each channel of x [N, C, ...]. The variance is divided by the count less `correction`.
Array channel_mean(const Array& x);
Array channel_variance(const Array& x, int correction);
Array batch_norm(const Array& x, const Array& weight, const Array& bias, const Array& mean,
                 const Array& variance, double eps);

Array one_hot(const Array& indices, std::int64_t classes);
Array cross_entropy(const Array& logits, const Array& probabilities);
Array binary_cross_entropy(const Array& logits, const Array& target);
Array mse_loss(const Array& input, const Array& target);

}  // namespace reel::reference
