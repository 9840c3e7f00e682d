#pragma once

namespace reel {

/// Where ModelInfo::preprocessing keeps the name of the loss, which tells what the logits mean.
inline constexpr const char* stored_loss_key = "loss";

}  // namespace reel
