#pragma once

#include <cstdint>

#include "reel/nn/model.h"

namespace reel::nn {

/// A micro-batch, or one rank's share of a batch.
struct BatchPart {
  std::int64_t first_row = 0;  ///< in the whole batch
  /// Only the last part that a model sees of a batch moves its training state on.
  bool last = true;
};

/// model.logits(x), with the dropout masks that these rows would get in the whole batch.
Var logits_of_part(const Model& model, const Var& x, BatchPart part);

}  // namespace reel::nn
