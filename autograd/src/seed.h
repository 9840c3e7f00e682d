#pragma once

#include "reel/core/tensor.h"

namespace reel {

/// Whether `dloss` is what the backward pass started from, and that is `value`. This tells the host
/// what it could else learn only by waiting for the device.
bool is_seed(const Tensor& dloss, double value);

}  // namespace reel
