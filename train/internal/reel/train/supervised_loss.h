#pragma once

#include <array>

#include "reel/train/recipe.h"

namespace reel {

/// Where ModelInfo::preprocessing keeps the name of the loss, which tells what the logits mean.
inline constexpr const char* stored_loss_key = "loss";
/// For any other loss than these, it also keeps the one of the same LossKind, so that a prediction
/// needs no plugin for the loss.
inline constexpr std::array loss_examples{"cross-entropy", "bce", "mse"};
inline constexpr const char* stored_loss_kind_key = "loss_kind";

/// The recipe's loss, which puts the targets of opened data into the form that it takes.
Loss loss_for(const Recipe& recipe, nn::Output output);

}  // namespace reel
