// Learning-rate schedules, for Optimizer::set_schedule. Each starts from the optimizer's base
// rate, and the device evaluates it, so there is no scheduler to step.
//
// Over the first `warmup_steps` the rate rises in a line to the base rate. They are among the
// steps that `total_steps` and `step_size` count.
#pragma once

#include <cstdint>
#include <variant>

namespace reel::nn {

/// The base rate.
struct ConstantLr {
  std::int64_t warmup_steps = 0;
};

/// Falls in a line, to reach `min_lr` just after the last of `total_steps`, and stays there.
/// PyTorch: lr_scheduler.LinearLR
struct LinearLr {
  std::int64_t total_steps = 0;
  double min_lr = 0;
  std::int64_t warmup_steps = 0;
};

/// Falls along half a cosine, and does not rise again. PyTorch: lr_scheduler.CosineAnnealingLR
struct CosineLr {
  std::int64_t total_steps = 0;
  double min_lr = 0;
  std::int64_t warmup_steps = 0;
};

/// Multiplies the rate by `gamma` after every `step_size` steps. PyTorch: lr_scheduler.StepLR
struct StepLr {
  std::int64_t step_size = 0;
  double gamma = 0.1;
  std::int64_t warmup_steps = 0;
};

/// Rises to the base rate, and falls far below its start. PyTorch: lr_scheduler.OneCycleLR
struct OneCycleLr {
  std::int64_t total_steps = 0;
  /// The share of the steps over which the rate rises.
  double pct_start = 0.3;
  /// The first rate is the base rate over `div_factor`; the last is that over `final_div_factor`.
  double div_factor = 25;
  double final_div_factor = 1e4;
  /// Replaces the optimizer's momentum, or Adam's beta1, by one that falls while the rate rises.
  bool cycle_momentum = true;
  double base_momentum = 0.85;
  double max_momentum = 0.95;
};

/// Any of these.
using Schedule = std::variant<ConstantLr, LinearLr, CosineLr, StepLr, OneCycleLr>;

}  // namespace reel::nn
