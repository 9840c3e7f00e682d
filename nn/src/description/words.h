#pragma once

#include "reel/nn/description.h"

namespace reel::nn {

/// linear, conv, the poolings and norms, dropout, embedding, the activations, flatten and residual.
Vocabulary built_in_words();

}  // namespace reel::nn
