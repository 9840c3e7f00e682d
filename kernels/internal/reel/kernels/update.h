// Kernels that carry training from one step to the next. What they count stays on the device.
#pragma once

#include <array>
#include <span>

#include "reel/kernels/launch.h"
#include "reel/kernels/update_rules.h"

namespace reel::kernels {

/// One parameter's tensors: dense, and in one memory order.
struct UpdateSlot {
  Tensor weight, gradient;
  std::array<Tensor, 2> state;  // the first Rule::states are defined
  std::int64_t counter;         // its place in Update::steps; at least 1
};

/// Updates each slot by scheduled(rule, curve, rate, steps[0], steps[slot.counter]), then adds one
/// to steps[0] and to each slot's counter.
struct Update {
  UpdateRule rule;
  Tensor rate;  // one float64
  RateCurve curve;
  Tensor steps;  // int64
  std::span<const UpdateSlot> slots;
};
void run(const Cpu&, const Update&);
void run(const Cuda&, const Update&);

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
