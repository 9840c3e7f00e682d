#pragma once

#include <cstdint>
#include <functional>

#include "reel/nn/model.h"

namespace reel::nn {

/// A micro-batch, or one rank's share of a batch.
struct BatchPart {
  std::int64_t first_row = 0;  ///< in the whole batch
  /// Only the last part that a model sees of a batch moves its training state on.
  bool last = true;
};

/// forward(), in which the model draws the dropout masks that its rows would get in the whole
/// batch.
Var run_part(const Model& model, BatchPart part, const std::function<Var()>& forward);

}  // namespace reel::nn
