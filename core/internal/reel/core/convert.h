#pragma once

#include <limits>
#include <type_traits>

#include "reel/core/host_device.h"

namespace reel {

/// One element in another dtype. A float that an integer type cannot hold stops at the type's
/// nearer end, and NaN becomes 0: C++ leaves those undefined, and a CPU and a GPU disagree on them.
template <class To, class From>
REEL_HOST_DEVICE To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    constexpr To lowest = std::numeric_limits<To>::lowest();
    constexpr To highest = std::numeric_limits<To>::max();
    if (value <= static_cast<From>(lowest)) return lowest;
    if (value >= static_cast<From>(highest)) return highest;
    return value > static_cast<From>(lowest) ? static_cast<To>(value) : To{0};
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace reel
