// Differentiable ops, with PyTorch's names and meanings. Operands share one device and one
// floating-point dtype. Images are [N, C, H, W].
#pragma once

#include <cstdint>

#include "reel/autograd/var.h"
#include "reel/kernels/activation.h"

namespace reel {

// Arithmetic, with broadcasting.

Var operator+(const Var& a, const Var& b);
Var operator-(const Var& a, const Var& b);
Var operator*(const Var& a, const Var& b);
Var operator/(const Var& a, const Var& b);
Var operator+(const Var& a, double b);
Var operator-(const Var& a, double b);
Var operator*(const Var& a, double b);
Var operator/(const Var& a, double b);
Var operator+(double a, const Var& b);
Var operator-(double a, const Var& b);
Var operator*(double a, const Var& b);
Var operator/(double a, const Var& b);
Var operator-(const Var& x);

// Reductions, over all dimensions or over `dims`.

Var sum(const Var& x);
Var sum(const Var& x, const Dims& dims, bool keepdim = false);
Var mean(const Var& x);
Var mean(const Var& x, const Dims& dims, bool keepdim = false);

// Shapes. These share the input's elements where they can.

Var reshape(const Var& x, const Shape& shape);
/// Merges the dimensions from `start` on. Unlike torch.flatten, it keeps the batch by default.
Var flatten(const Var& x, int start = 1);
Var permute(const Var& x, const Dims& order);
Var transpose(const Var& x, int first, int second);
Var slice(const Var& x, int dim, std::int64_t start, std::int64_t stop, std::int64_t step = 1);

// Activations.

Var relu(const Var& x);
Var sigmoid(const Var& x);
Var logsigmoid(const Var& x);
Var softmax(const Var& x, int dim = -1);

// Matrix products.

/// [..., m, k] x [..., k, n]; the leading dimensions broadcast.
Var matmul(const Var& a, const Var& b);

struct LinearOptions {
  Activation activation = Activation::none;
};
/// x [..., in], weight [out, in], bias [out] or undefined.
Var linear(const Var& x, const Var& weight, const Var& bias = {}, LinearOptions options = {});

// Images.

/// A setting for both sides of an image, or {for the height, for the width}.
struct Size2d {
  Size2d(std::int64_t both) : height(both), width(both) {}
  Size2d(std::int64_t height, std::int64_t width) : height(height), width(width) {}
  std::int64_t height, width;
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  std::int64_t groups = 1;
  Activation activation = Activation::none;
};
/// weight [out, in / groups, kH, kW], bias [out] or undefined.
Var conv2d(const Var& x, const Var& weight, const Var& bias = {}, Conv2dOptions options = {});

struct Pool2dOptions {
  Size2d stride = 0;  ///< 0 means the kernel's size
  Size2d padding = 0;
};
Var max_pool2d(const Var& x, Size2d kernel, Pool2dOptions options = {});
Var avg_pool2d(const Var& x, Size2d kernel, Pool2dOptions options = {});

/// What batch norm remembers. Training updates the defined ones in place.
struct RunningStatistics {
  Tensor mean, variance;  ///< [C]
  Tensor batches;         ///< one int64
};
struct BatchNormOptions {
  /// Normalise by the batch's own statistics; else by the running ones.
  bool training = true;
  double momentum = 0.1;
  double eps = 1e-5;
  Activation activation = Activation::none;
};
/// x [N, C, ...], weight and bias [C].
Var batch_norm(const Var& x, const Var& weight, const Var& bias,
               const RunningStatistics& running = {}, BatchNormOptions options = {});

// Losses: each is a mean. The first two take logits, and their targets get no gradient.

/// logits [N, classes]; target is int64 class indices [N], or probabilities [N, classes].
Var cross_entropy(const Var& logits, const Var& target);
Var binary_cross_entropy_with_logits(const Var& logits, const Var& target);
Var mse_loss(const Var& input, const Var& target);

}  // namespace reel
