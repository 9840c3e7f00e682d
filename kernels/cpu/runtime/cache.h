#pragma once

#include <algorithm>
#include <cstdint>

#include <unistd.h>

namespace reel::kernels::cpu {

/// Of a core's second-level cache. It may size blocks, but never decide the order of a sum.
inline std::int64_t core_cache_bytes() {
  static const auto bytes =
      std::clamp<std::int64_t>(::sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 2 << 20);
  return bytes;
}

}  // namespace reel::kernels::cpu
