#pragma once

#include <span>

#include "reel/autograd/var.h"

namespace reel {

/// Tells parameters apart: the address of value(), which all handles to a parameter share.
using ParameterId = const Tensor*;

/// Follows the backward passes of its thread while it lives.
class BackwardListener {
 public:
  BackwardListener();
  virtual ~BackwardListener();
  BackwardListener(const BackwardListener&) = delete;
  BackwardListener& operator=(const BackwardListener&) = delete;

  /// A pass begins that can add to the gradients of these parameters, and of no others.
  virtual void begin(std::span<const ParameterId> parameters) = 0;
  /// Comes once for each of them, as soon as the pass has nothing more to add to it.
  virtual void complete(ParameterId parameter) = 0;

 private:
  BackwardListener* outer_;
};

/// Gives a parameter that has no gradient one of zeros.
void ensure_gradient(const Parameter& parameter);

}  // namespace reel
