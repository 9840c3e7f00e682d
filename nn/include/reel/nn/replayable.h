#pragma once

#include "reel/nn/scope.h"

namespace reel::nn {

/// The layer, with the promise that its host code does the same at every call in one mode, and has
/// no effect of its own. On a GPU, fit may then replay its kernels without calling it.
Layer replayable(Layer layer);

}  // namespace reel::nn
