#pragma once

#include <cstdint>

#include <Random123/philox.h>

#include "reel/core/host_device.h"

namespace reel {

/// Keeps a stream's own numbers apart from the keys that it derives for its children.
enum class PhiloxDomain : std::uint8_t { numbers, named_child, numbered_child };

REEL_HOST_DEVICE inline r123::Philox4x32::ctr_type philox(
    std::uint64_t key, std::uint64_t counter, PhiloxDomain domain = PhiloxDomain::numbers) {
  using Word = std::uint32_t;
  return r123::Philox4x32()({{Word(counter), Word(counter >> 32), Word(domain), 0}},
                            {{Word(key), Word(key >> 32)}});
}

}  // namespace reel
