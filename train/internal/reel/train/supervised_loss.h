#pragma once

#include "reel/train/recipe.h"

namespace reel {

/// Where ModelInfo::preprocessing keeps the name of the loss, which tells what the logits mean.
inline constexpr const char* stored_loss_key = "loss";

/// The recipe's loss, which puts the targets of opened data into the form that it takes.
Loss loss_for(const Recipe& recipe, nn::Output output);

}  // namespace reel
