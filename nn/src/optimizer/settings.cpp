#include "optimizer/settings.h"

#include <cmath>

#include <fmt/format.h>

#include "reel/core/fail.h"

namespace reel::nn {
namespace {

using kernels::RateCurve;
using Kind = RateCurve::Kind;

std::int64_t checked_steps(std::string_view name, std::int64_t steps, std::int64_t least) {
  if (steps < least) fail("schedule: {} must be {} or more, got {}", name, least, steps);
  return steps;
}

double checked_divisor(std::string_view name, double value) {
  if (!(value > 0)) fail("schedule: {} must be above 0, got {}", name, value);
  return value;
}

template <class Falling>
RateCurve falling_curve(Kind kind, const Falling& schedule) {
  if (schedule.warmup_steps > checked_steps("total_steps", schedule.total_steps, 1)) {
    fail("schedule: a warm-up of {} steps does not fit a schedule of {}", schedule.warmup_steps,
         schedule.total_steps);
  }
  return {.kind = kind,
          .steps = schedule.total_steps,
          .warmup_steps = schedule.warmup_steps,
          .min_rate = checked_setting("min_lr", schedule.min_lr)};
}

struct MakeCurve {
  RateCurve operator()(const ConstantLr& schedule) const {
    return {.warmup_steps = schedule.warmup_steps};
  }
  RateCurve operator()(const LinearLr& schedule) const {
    return falling_curve(Kind::linear, schedule);
  }
  RateCurve operator()(const CosineLr& schedule) const {
    return falling_curve(Kind::cosine, schedule);
  }
  RateCurve operator()(const StepLr& schedule) const {
    return {.kind = Kind::step,
            .steps = checked_steps("step_size", schedule.step_size, 1),
            .warmup_steps = schedule.warmup_steps,
            .gamma = checked_setting("gamma", schedule.gamma)};
  }
  RateCurve operator()(const OneCycleLr& schedule) const {
    const std::int64_t steps = checked_steps("total_steps", schedule.total_steps, 1);
    const double rising = checked_setting("pct_start", schedule.pct_start, 1);
    const double first = 1 / checked_divisor("div_factor", schedule.div_factor);
    const double last = first / checked_divisor("final_div_factor", schedule.final_div_factor);
    return {
        .kind = Kind::one_cycle,
        .steps = steps,
        .cycle = {.peak_step = rising * double(steps) - 1,
                  .first_factor = first,
                  .last_factor = last,
                  .sets_momentum = schedule.cycle_momentum,
                  .momentum_at_ends = checked_setting("max_momentum", schedule.max_momentum, 1),
                  .momentum_at_peak = checked_setting("base_momentum", schedule.base_momentum, 1)}};
  }
};

// Checkpoints hold these names and texts, so they must not change.
struct Describe {
  template <class T>
  static std::string text(T value) {
    return fmt::to_string(value);
  }

  template <class Falling>
  static Settings falling(const char* name, const Falling& schedule) {
    return {{"schedule", name},
            {"total_steps", text(schedule.total_steps)},
            {"min_lr", text(schedule.min_lr)},
            {"warmup_steps", text(schedule.warmup_steps)}};
  }

  Settings operator()(const ConstantLr& schedule) const {
    return {{"schedule", "constant"}, {"warmup_steps", text(schedule.warmup_steps)}};
  }
  Settings operator()(const LinearLr& schedule) const { return falling("linear", schedule); }
  Settings operator()(const CosineLr& schedule) const { return falling("cosine", schedule); }
  Settings operator()(const StepLr& schedule) const {
    return {{"schedule", "step"},
            {"step_size", text(schedule.step_size)},
            {"gamma", text(schedule.gamma)},
            {"warmup_steps", text(schedule.warmup_steps)}};
  }
  Settings operator()(const OneCycleLr& schedule) const {
    return {{"schedule", "one-cycle"},
            {"total_steps", text(schedule.total_steps)},
            {"pct_start", text(schedule.pct_start)},
            {"div_factor", text(schedule.div_factor)},
            {"final_div_factor", text(schedule.final_div_factor)},
            {"cycle_momentum", text(schedule.cycle_momentum)},
            {"base_momentum", text(schedule.base_momentum)},
            {"max_momentum", text(schedule.max_momentum)}};
  }
};

}  // namespace

double checked_setting(std::string_view name, double value, double below) {
  if (value >= 0 && value < below) return value;
  if (std::isinf(below)) fail("optimizer: {} must be finite and not negative, got {}", name, value);
  fail("optimizer: {} must be at least 0 and below {}, got {}", name, below, value);
}

RateCurve curve_of(const Schedule& schedule) {
  const RateCurve curve = std::visit(MakeCurve{}, schedule);
  checked_steps("warmup_steps", curve.warmup_steps, 0);
  return curve;
}

Settings settings_of(const Schedule& schedule) { return std::visit(Describe{}, schedule); }

}  // namespace reel::nn
