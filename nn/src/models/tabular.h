#pragma once

#include "reel/nn/description.h"

namespace reel::nn {

/// An ensemble in one network. In training it gives [N, members, outputs], for a loss of each
/// member, and else their mean. Its buffers hold statistics of the training rows.
Layer tabular(Word& config);

}  // namespace reel::nn
