#pragma once

#include <cstdint>

#include "reel/core/host_device.h"

namespace reel {

/// Keeps a stream's own numbers apart from the keys that it derives for its children.
enum class PhiloxDomain : std::uint8_t { numbers, named_child, numbered_child };

struct PhiloxBlock {
  std::uint32_t words[4];  // NOLINT(modernize-avoid-c-arrays): device code indexes it

  REEL_HOST_DEVICE std::uint32_t operator[](std::int64_t i) const { return words[i]; }
};

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
REEL_HOST_DEVICE inline PhiloxBlock philox(std::uint64_t key, std::uint64_t counter,
                                           PhiloxDomain domain = PhiloxDomain::numbers) {
  using Word = std::uint32_t;
  PhiloxBlock block{{Word(counter), Word(counter >> 32), Word(domain), 0}};
#ifdef __CUDA_ARCH__
#pragma unroll
#elif !defined(__CUDACC__)
#pragma GCC unroll 10  // so that a loop over counters vectorises
#endif
  for (Word round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * block[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * block[2];
    block = {{Word(second >> 32) ^ block[1] ^ (Word(key) + round * 0x9E3779B9), Word(second),
              Word(first >> 32) ^ block[3] ^ (Word(key >> 32) + round * 0xBB67AE85), Word(first)}};
  }
  return block;
}

}  // namespace reel
