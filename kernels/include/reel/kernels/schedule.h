#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "reel/core/host_device.h"

namespace reel {

/// Scales the learning rate by the step. The device evaluates it, so the host need not be asked.
struct Schedule {
  enum class Decay : std::uint8_t { constant, linear, cosine };

  /// How the rate falls from its peak, to reach zero just after the last of `steps`.
  Decay decay = Decay::constant;
  std::int64_t steps = 0;
  /// The first of `steps`, over which the rate rises in a line to its peak.
  std::int64_t warmup_steps = 0;

  /// The factor for the step that follows `done` earlier ones.
  REEL_HOST_DEVICE double factor(std::int64_t done) const {
    if (done < warmup_steps) return double(done + 1) / double(warmup_steps);
    if (decay == Decay::constant) return 1;
    if (done >= steps) return 0;
    const double progress = double(done - warmup_steps) / double(steps - warmup_steps);
    return decay == Decay::linear ? 1 - progress : (1 + std::cos(std::numbers::pi * progress)) / 2;
  }
};

}  // namespace reel
