#pragma once

#include <functional>

#include "reel/autograd/var.h"

namespace reel {

/// Activation checkpointing: block(inputs), of which the tape keeps only the inputs. Backward calls
/// `again`, which must compute the same, and by default is the block. They may use parameters, but
/// no other Var that needs a gradient. For layers, which may have state, see nn::checkpointed.
/// PyTorch: torch.utils.checkpoint
Var recompute(const std::function<Var(const Vars&)>& block, const Vars& inputs,
              const std::function<Var(const Vars&)>& again = {});

}  // namespace reel
