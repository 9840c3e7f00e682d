// 16-bit floats, which files hold and tensors do not.
#pragma once

#include <bit>
#include <cstdint>

namespace reel {

inline float from_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

inline float from_float16(std::uint16_t bits) {
  const std::uint32_t exponent = (bits >> 10) & 31;
  const std::uint32_t fraction = bits & 1023;
  const std::uint32_t wide_exponent = exponent == 31 ? 255 : exponent + (127 - 15);
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24f
                              : std::bit_cast<float>((wide_exponent << 23) | (fraction << 13));
  return bits & 0x8000 ? -magnitude : magnitude;
}

}  // namespace reel
