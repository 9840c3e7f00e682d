// The ops of neural-network layers, and losses, with the names and meanings of
// torch.nn.functional. Operands share one device and one floating-point dtype. Images are
// [N, C, H, W].
#pragma once

#include <cstdint>

#include "reel/autograd/ops.h"
#include "reel/kernels/activation.h"

namespace reel {

Var softmax(const Var& x, int dim = -1);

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
