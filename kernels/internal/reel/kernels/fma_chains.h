#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Nothing but multiply-adds in registers, to measure a device's ceiling. For each element x of
/// `values`, chain i starts at x + i and becomes `chain * factor + 1`, `steps` times over; x then
/// gets the sum of the chains.
struct FmaChains {
  /// Enough to hide the latency of a multiply-add.
  static constexpr int chains = 12;
  /// `values` is contiguous float32, with a multiple of so many elements.
  static constexpr int lanes = 16;

  Tensor values;
  float factor;
  std::int64_t steps;

  double flops() const { return 2.0 * chains * double(steps) * double(values.numel()); }
};
void run(const Cpu&, const FmaChains&);
void run(const Cuda&, const FmaChains&);

}  // namespace reel::kernels
