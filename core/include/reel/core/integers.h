#pragma once

#include <cstdint>

#include "reel/core/host_device.h"

namespace reel {

/// The quotient, rounded up. `count` must not be negative.
REEL_HOST_DEVICE constexpr std::int64_t ceil_div(std::int64_t count, std::int64_t divisor) {
  return (count + divisor - 1) / divisor;
}

/// The least multiple that holds `count`.
REEL_HOST_DEVICE constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return ceil_div(count, multiple) * multiple;
}

}  // namespace reel
