// The gradient of a large layer's weight is a product of two thin matrices. It stays in that form
// until something asks for it, so an optimizer may use it without its ever being stored.
#pragma once

#include <utility>

#include "reel/autograd/tape.h"

namespace reel {

/// Takes [1, m, k] and [1, k, n], operands of a Gemm, for their product, if that is a gain.
bool keep_as_factors(const Gradient& gradient, const Tensor& left, const Tensor& right);

/// Undefined unless the gradient is in that form.
std::pair<Tensor, Tensor> gradient_factors(const Parameter& parameter);

}  // namespace reel
