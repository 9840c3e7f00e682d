#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// Adds one to totals[0] if `starts_step`, and weight * loss to the other two. A loss that is not
/// finite is a Fault, with the new totals[0] as its step.
struct TrackLoss {
  Tensor totals;  // [3], float64
  Tensor loss;    // one element
  double weight;
  bool starts_step = true;
};
void run(const Cpu&, const TrackLoss&);
void run(const Cuda&, const TrackLoss&);

}  // namespace reel::kernels
