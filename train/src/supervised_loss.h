#pragma once

#include "reel/train/recipe.h"

namespace reel {

/// The recipe's loss, which puts the targets of opened data into the form that it takes.
Loss loss_for(const Recipe& recipe, nn::Output output);

}  // namespace reel
