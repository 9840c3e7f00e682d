#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include <cuda_runtime.h>

namespace reel::kernels::gpu {

/// Divides by a multiplication and a shift (Granlund and Montgomery, 1994); a GPU has no integer
/// division. Int has 32 or 64 bits, and the highest is clear in every number.
template <class Int>
class Divisor {
  using Bits = std::make_unsigned_t<Int>;

 public:
  /// 0 counts as 1, so that an empty size needs no care.
  explicit Divisor(std::int64_t value)
      : value_(static_cast<Bits>(std::max<std::int64_t>(value, 1))),
        shift_(std::bit_width(Bits(value_ - 1))),
        factor_(static_cast<Bits>(
            (((__uint128_t{1} << shift_) - value_) << (8 * sizeof(Bits))) / value_ + 1)) {}

  struct Result {
    Int quotient, rest;
  };
  __device__ Result divide(Int number) const {
    const auto bits = static_cast<Bits>(number);
    const Bits quotient = (high_half(bits) + bits) >> shift_;
    return {static_cast<Int>(quotient), static_cast<Int>(bits - quotient * value_)};
  }
  __device__ Int value() const { return static_cast<Int>(value_); }

 private:
  __device__ Bits high_half(Bits bits) const {
    if constexpr (sizeof(Bits) == 4) {
      return __umulhi(bits, factor_);
    } else {
      return __umul64hi(bits, factor_);
    }
  }

  Bits value_, shift_, factor_;
};

}  // namespace reel::kernels::gpu
