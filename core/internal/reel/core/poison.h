#pragma once

#include "reel/core/device.h"

namespace reel {

/// Fills the current context's free blocks with NaN, so that a read of what was never written
/// shows.
void poison_cached_memory(Device device);

}  // namespace reel
