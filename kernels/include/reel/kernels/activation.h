#pragma once

#include <cstdint>

namespace reel {

/// What linear, convolution and batch norm can apply to their output while it is still in cache.
enum class Activation : std::uint8_t { none, relu, sigmoid };

}  // namespace reel
