#pragma once

#include <cstdint>

#include "reel/data/loader.h"

namespace reel {

/// Points the device at a batch, if the data is kept there. `epoch[batch]` must follow, or a replay
/// of it: its kernels are then the same for all batches of one size, and the next seek is free.
bool seek_on_device(const Epoch& epoch, std::int64_t batch);

}  // namespace reel
