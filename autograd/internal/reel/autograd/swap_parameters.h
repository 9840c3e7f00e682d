#pragma once

#include "reel/autograd/var.h"

namespace reel {

/// Exchanges all that two parameters hold, for every handle to them. Done twice, it leaves no
/// trace: gradients stay, and a tape that has used either can still run backward.
void swap_parameters(const Parameter& a, const Parameter& b) noexcept;

}  // namespace reel
