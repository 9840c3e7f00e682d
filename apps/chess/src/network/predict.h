#pragma once

#include "reel/chess/network.h"

namespace reel::chess {

/// [N, 4096], contiguous, float32 and on the CPU: the numbers whose sigmoids are the model's
/// probabilities for the encoded positions `x`. A dry run keeps them on its device.
Tensor log_odds(const nn::Model& model, const Tensor& x);

/// The sigmoids of log_odds().
Tensor probabilities(const nn::Model& model, const Tensor& x);

}  // namespace reel::chess
