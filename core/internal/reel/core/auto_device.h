#pragma once

#include "reel/core/device.h"

namespace reel {

/// What "auto" means: that GPU if reel can run on it, and else the CPU. If the machine has a
/// driver, describe() of the CPU then gives the reason.
Device gpu_or_cpu(int index);

}  // namespace reel
