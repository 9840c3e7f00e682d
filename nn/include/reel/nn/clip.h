// Gradient clipping, between backward() and step(). The parameters share one device and dtype, and
// those without a gradient are skipped. The host does not wait for the device.
#pragma once

#include <vector>

#include "reel/autograd/var.h"

namespace reel::nn {

/// Scales all gradients so that their joint L2 norm is at most `max_norm`. Returns the norm that
/// they had, as one float64 on their device. PyTorch: nn.utils.*_
Tensor clip_grad_norm(const std::vector<Parameter>& parameters, double max_norm);

/// Clamps every element of the gradients to [-clip_value, clip_value]. NaN stays NaN.
/// PyTorch: nn.utils.*_
void clip_grad_value(const std::vector<Parameter>& parameters, double clip_value);

}  // namespace reel::nn
