#pragma once

#include <cstdint>
#include <string_view>

#include "reel/core/host_device.h"

namespace reel {

/// What linear, convolution and batch norm can apply to their output. Linear does so while that is
/// still in cache, and so do the others for ReLU and the sigmoid.
enum class Activation : std::uint8_t { none, relu, sigmoid, silu, gelu, gelu_tanh };

/// The enumerator's name.
constexpr std::string_view to_string(Activation activation) {
  constexpr std::string_view names[] = {"none", "relu", "sigmoid", "silu", "gelu", "gelu_tanh"};
  return names[static_cast<int>(activation)];
}

/// Whether its derivative cannot be told from its output, so that the forward pass must keep it.
REEL_HOST_DEVICE constexpr bool keeps_slope(Activation activation) {
  return activation > Activation::sigmoid;
}

}  // namespace reel
