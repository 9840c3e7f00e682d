// The arithmetic of the learning-rate schedules, written once for the host and both back ends.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "reel/core/host_device.h"

namespace reel::kernels {

/// Any of nn's schedules, as plain numbers. `done` is the optimizer's count of earlier steps.
struct RateCurve {
  enum class Kind : std::uint8_t { constant, linear, cosine, step, one_cycle };

  Kind kind = Kind::constant;
  std::int64_t steps = 0;  // of the whole curve; for `step`, of one stair
  std::int64_t warmup_steps = 0;
  double min_rate = 0;  // linear and cosine
  double gamma = 1;     // step

  /// For one_cycle. The factors scale the base rate, which is the peak.
  struct Cycle {
    double peak_step = 0;  // need not be whole
    double first_factor = 1, last_factor = 1;
    bool sets_momentum = false;
    double momentum_at_ends = 0, momentum_at_peak = 0;
  } cycle;

  std::int64_t start = 0;  // the value of `done` at the curve's first step

  REEL_HOST_DEVICE double rate(double base, std::int64_t done) const {
    const std::int64_t step = done - start;
    if (step < warmup_steps) return base * (double(step + 1) / double(warmup_steps));
    switch (kind) {
      case Kind::constant: return base;
      case Kind::step: {
        const std::int64_t drops = step / steps;
        return base * std::pow(gamma, double(drops));
      }
      case Kind::one_cycle: return base * on_cycle(cycle.first_factor, 1, cycle.last_factor, step);
      default: break;
    }
    if (step >= steps) return min_rate;
    const double progress = double(step - warmup_steps) / double(steps - warmup_steps);
    if (kind == Kind::cosine) return ease(base, min_rate, progress);
    return min_rate + (base - min_rate) * (1 - progress);
  }

  /// `own` is the update rule's.
  REEL_HOST_DEVICE double momentum(double own, std::int64_t done) const {
    if (!cycle.sets_momentum) return own;
    return on_cycle(cycle.momentum_at_ends, cycle.momentum_at_peak, cycle.momentum_at_ends,
                    done - start);
  }

  /// Half a cosine, as `progress` goes from 0 to 1.
  REEL_HOST_DEVICE static double ease(double from, double to, double progress) {
    return to + (from - to) * (1 + std::cos(std::numbers::pi * progress)) / 2;
  }

  REEL_HOST_DEVICE double on_cycle(double first, double peak, double last,
                                   std::int64_t step) const {
    const auto now = double(step);
    if (now < cycle.peak_step) return ease(first, peak, now / cycle.peak_step);
    if (now == cycle.peak_step) return peak;
    if (step >= steps - 1) return last;
    return ease(peak, last, (now - cycle.peak_step) / (double(steps - 1) - cycle.peak_step));
  }
};

}  // namespace reel::kernels
