// An optimizer's step, as one kernel for all its parameters. What it counts stays on the device.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "reel/kernels/detail/rate_curve.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// The numbers that a rule may keep for each weight.
inline constexpr int most_states = 3;

/// One parameter's tensors: dense, and in one memory order.
struct UpdateSlot {
  Tensor weight, gradient;
  std::array<Tensor, most_states> state;  // the first Rule::states are defined
  std::int64_t counter;                   // its place in UpdateStep::steps; at least 1
  /// On the CPU, the gradient of a contiguous matrix may come as [1, m, k] and [1, k, n] instead.
  /// Each part of their product is then used while it is in the cache, and never stored.
  Tensor left = {}, right = {};
};

/// The tensors and the schedule of one optimizer step, whatever the rule.
struct UpdateStep {
  Tensor rate;  // one float64
  RateCurve curve;
  Tensor steps;  // int64
  std::span<const UpdateSlot> slots;
};

/// Updates each slot by scheduled(rule, curve, rate, steps[0], steps[slot.counter]), then adds one
/// to steps[0] and to each slot's counter. See <reel/nn/update_rule.h> for what a rule is.
template <class Rule>
struct Update : UpdateStep {
  static_assert(Rule::states <= most_states);
  Rule rule;
};
template <class Rule>
Update(UpdateStep, Rule) -> Update<Rule>;

std::int64_t workspace_bytes(const Cpu&, const UpdateStep&);
/// Defined by <reel/extend.h>.
template <class Rule>
void run(const Cpu&, const Update<Rule>&);
template <class Rule>
void run(const Cuda&, const Update<Rule>&);

/// rule.at for the optimizer's step that follows `done` others, and a weight's `updates`.
template <class T, class Rule>
REEL_HOST_DEVICE auto scheduled(Rule rule, const RateCurve& curve, double base_rate,
                                std::int64_t done, std::int64_t updates) {
  if constexpr (requires { rule.momentum; }) rule.momentum = curve.momentum(rule.momentum, done);
  return rule.template at<T>(curve.rate(base_rate, done), updates + 1);
}

}  // namespace reel::kernels
