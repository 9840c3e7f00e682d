// Convolution layers, as they run with and without an Inference.
#pragma once

#include "reel/nn/layers.h"

namespace reel::nn {

/// With a `norm`, it is norm(conv(x)).
Var apply(const Conv1d& conv, const Var& x, const BatchNorm* norm = nullptr);
Var apply(const Conv2d& conv, const Var& x, const BatchNorm* norm = nullptr);

/// second(first(x)) as one convolution. Undefined unless an Inference allows that for these two.
Var apply_folded(const Layer& first, const Layer& second, const Var& x);

}  // namespace reel::nn
