#pragma once

#include "reel/nn/layers.h"

namespace reel::nn {

/// With a probability of 0 it has no state, and no row in a summary.
inline Layer optional_dropout(const Scope& scope, double p) {
  if (p != 0) return Dropout(scope, p);
  return [](const Var& x) { return x; };
}

}  // namespace reel::nn
