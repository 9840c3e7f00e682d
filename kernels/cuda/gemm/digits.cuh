#pragma once

#include <array>
#include <cstdint>

#include "cuda/runtime/divisor.cuh"

namespace reel::kernels::gpu {

/// Reads an index as three digits, such as a pixel's image, row and column, and gives its offset.
/// Offsets wrap around, so a part of one may be negative.
class Digits {
 public:
  struct Value {
    unsigned high, middle, low;
  };

  Digits(std::int64_t middle_base, std::int64_t low_base, std::array<std::int64_t, 3> steps,
         std::int64_t first = 0)
      : middle_(middle_base),
        low_(low_base),
        steps_{unsigned(steps[0]), unsigned(steps[1]), unsigned(steps[2])},
        first_(unsigned(first)) {}
  /// index * step
  explicit Digits(std::int64_t step) : Digits(1, 1, {step, 0, 0}) {}

  __device__ Value of(unsigned index) const {
    const auto [upper, low] = low_.divide(index);
    const auto [high, middle] = middle_.divide(upper);
    return {high, middle, low};
  }
  __device__ unsigned offset(Value value) const {
    return first_ + value.high * steps_.high + value.middle * steps_.middle +
           value.low * steps_.low;
  }

 private:
  Divisor<unsigned> middle_, low_;
  Value steps_;
  unsigned first_;
};

}  // namespace reel::kernels::gpu
