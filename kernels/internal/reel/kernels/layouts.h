// The ways in which a tensor's elements may lie in memory, for checking that kernels take them all.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "reel/core/tensor.h"

namespace reel::checks {

enum class Layout : std::uint8_t {
  packed,
  transposed,  ///< the last two dimensions
  padded,      ///< with a gap after each row
  reversed,    ///< the first dimension is the fastest
  misaligned,
  channels_last,
  filter,     ///< as convolutions want their weights, or else transposed
  stepped,    ///< every other element of every dimension
  broadcast,  ///< needs values that repeat along the first dimension
};
std::string to_string(Layout layout);

/// A tensor with `values`, which are in row-major order, made without any kernel. The gaps of the
/// layout hold NaN, or -1 among indices. For float32, float64 and int64.
Tensor laid_out(std::span<const double> values, const Shape& shape, TensorOptions options,
                Layout layout);

}  // namespace reel::checks
