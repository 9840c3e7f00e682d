#pragma once

#include <cstdint>

namespace reel {

/// Bad data that only a kernel can see. The CPU throws at once. A GPU keeps the first fault in a
/// record of its own, which the host reads whenever it waits.
struct Fault {
  enum Kind : std::int32_t {  // NOLINT(performance-enum-size): set by a 32-bit atomic
    none,
    class_index,      ///< `value` is the index, `context` the number of classes
    index,            ///< `value` is the index, `context` the size of its dimension
    not_index,        ///< `value` is the number
    not_probability,  ///< likewise
    probability,      ///< `value` is outside [0, 1], `context` its place
    weight,           ///< `value` is negative or not finite, `context` its row
    total_weight,     ///< `value` is the sum of row `context`
    non_finite_loss,  ///< `value` is the loss, `context` the step, counted from 1
  };
  std::int32_t kind = none;
  double value = 0;
  std::int64_t context = 0;
};

[[noreturn]] void throw_fault(const Fault& fault);

}  // namespace reel
