#pragma once

#include <span>

#include "reel/autograd/var.h"

namespace reel {

/// Tells parameters apart: the address of value(), which all handles to a parameter share.
using ParameterId = const Tensor*;

/// Follows a backward pass, and any that its backward functions run.
class BackwardListener {
 public:
  virtual ~BackwardListener() = default;

  /// A pass begins that can add to the gradients of these parameters, and of no others.
  virtual void begin(std::span<const ParameterId> parameters) = 0;
  /// Comes once for each of them, as soon as the pass has nothing more to add to it.
  virtual void complete(ParameterId parameter) = 0;
};

/// Gives a parameter that has no gradient one of zeros.
void ensure_gradient(const Parameter& parameter);

}  // namespace reel
