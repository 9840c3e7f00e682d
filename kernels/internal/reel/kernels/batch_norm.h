// x, y, dx and dy are contiguous [rows, channels]; the others are contiguous [channels].
// xhat stands for (x - mean) * inverse_deviation, and dz for dy taken back through the activation.
#pragma once

#include "reel/kernels/activation.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Accurate even if the mean dwarfs the deviation. It needs a row, and two for a running variance.
struct BatchNormStatistics {
  Tensor mean;
  Tensor inverse_deviation;  // 1 / sqrt(biased variance + epsilon)
  Tensor x;
  // Each may be undefined. The averages move by `momentum` towards the mean and the unbiased
  // variance; `batches` is one int64, and goes up by one.
  Tensor running_mean, running_variance, batches;
  double momentum, epsilon;
  // If defined, float64 [2, channels]: gets the means and the biased variances, unrounded.
  Tensor moments = {};
};
void run(const Cpu&, const BatchNormStatistics&);
void run(const Cuda&, const BatchNormStatistics&);
std::int64_t workspace_bytes(const Cpu&, const BatchNormStatistics&);
std::int64_t workspace_bytes(const Cuda&, const BatchNormStatistics&);

/// y = activation(xhat * weight + bias). The gradient kernels read what this one read, and y if
/// there is an activation.
struct BatchNorm {
  Tensor y, x, mean, inverse_deviation, weight, bias;
  Activation activation;
};
void run(const Cpu&, const BatchNorm&);
void run(const Cuda&, const BatchNorm&);

/// dweight = sum(dz * xhat), dbias = sum(dz)
struct BatchNormWeightGradient {
  Tensor dweight, dbias, dy;
  BatchNorm forward;
};
void run(const Cpu&, const BatchNormWeightGradient&);
void run(const Cuda&, const BatchNormWeightGradient&);
std::int64_t workspace_bytes(const Cpu&, const BatchNormWeightGradient&);
std::int64_t workspace_bytes(const Cuda&, const BatchNormWeightGradient&);

/// dx = weight * inverse_deviation * (dz - share * (dbias + xhat * dweight))
struct BatchNormInputGradient {
  Tensor dx, dy, dweight, dbias;
  double share;  // 1 / rows if the statistics came from x, else 0
  BatchNorm forward;
};
void run(const Cpu&, const BatchNormInputGradient&);
void run(const Cuda&, const BatchNormInputGradient&);

}  // namespace reel::kernels
