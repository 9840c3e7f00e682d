#pragma once

#include "reel/core/tensor.h"

namespace reel {

/// Whether `dloss` is the 1 that Tape::backward(loss) starts from. That tells the host a value
/// which it could else learn only by waiting for the device.
bool is_unit_seed(const Tensor& dloss);

}  // namespace reel
