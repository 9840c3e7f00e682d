#include "reel/train/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/train/fit_fields.h"

namespace reel {
namespace {

using Kind = ScheduleOptions::Kind;

constexpr std::int64_t most_steps = 1'000'000'000'000'000;  // exact as a double

void check(FitOptions options) {
  for_each_field(options, [](const FitField& field, auto value) {
    if (!(double(value) >= 0)) fail("fit: {} must be 0 or more, got {}", field.name, value);
  });
  if (options.ema >= 1) fail("fit: ema is a decay, which must be below 1, got {}", options.ema);
  if (options.schedule.warmup > 1) {
    fail("fit: schedule.warmup is a share of the run, got {}", options.schedule.warmup);
  }
  if (options.steps == 0 && options.epochs < 1) {
    fail("fit: epochs must be 1 or more, got {}", options.epochs);
  }
}

std::int64_t checked_length(const FitOptions& options, std::int64_t per_epoch) {
  check(options);
  const double length =
      options.steps > 0 ? double(options.steps) : double(options.epochs) * double(per_epoch);
  if (length > most_steps) fail("fit: a run has at most {} steps, got {}", most_steps, length);
  return std::llround(length);
}

// At least one, and no more than `most`.
std::int64_t steps_in(double epochs, std::int64_t per_epoch, std::int64_t most) {
  return std::llround(std::clamp(epochs * double(per_epoch), 1.0, double(most)));
}

// Dense while the loss falls fast; later, many steps share one wait for the device.
std::int64_t steps_between_records(std::int64_t step) {
  if (step <= 10) return 1;
  if (step <= 100) return 5;
  if (step <= 1000) return 10;
  return step <= 10'000 ? 50 : 100;
}

// A later field is stored only if it is set, so that the checkpoints from before it still match.
bool is_in_first_format(const std::string& name) {
  constexpr std::array names{"micro_batch_size", "clip_value", "clip_norm", "shuffle",
                             "evaluate_every",   "log_every",  "patience"};
  return std::ranges::count(names, name) > 0;
}

bool is_due(std::int64_t step, std::int64_t period) { return period > 0 && step % period == 0; }

}  // namespace

std::int64_t rows_at_once(const FitOptions& options) {
  if (options.micro_batch_size <= 0) return options.batch_size;
  return std::min(options.micro_batch_size, options.batch_size);
}

Plan::Plan(const FitOptions& options, std::int64_t steps_per_epoch)
    : options_(options),
      per_epoch_(steps_per_epoch),
      length_(checked_length(options, per_epoch_)),
      last_step_(options.stop_after_epochs == 0
                     ? length_
                     : steps_in(options.stop_after_epochs, per_epoch_, length_)) {}

bool Plan::evaluates(std::int64_t step) const {
  return ends_epoch(step) || is_due(step, options_.evaluate_every);
}

bool Plan::records(std::int64_t step) const {
  return evaluates(step) ||
         is_due(step, options_.log_every > 0 ? options_.log_every : steps_between_records(step));
}

bool Plan::checkpoints(std::int64_t step) const { return is_due(step, options_.checkpoint.every); }

std::string Plan::monitored(const Scores& scores) const {
  if (!options_.monitor.score.empty()) return options_.monitor.score;
  if (scores.contains("validation_loss")) return "validation_loss";
  return options_.evaluate ? "test_loss" : "train_loss";
}

std::optional<nn::Schedule> Plan::schedule() const {
  const ScheduleOptions& given = options_.schedule;
  if (given.kind == Kind::constant && given.warmup == 0) return {};
  const std::int64_t warmup = std::llround(given.warmup * double(length_));
  switch (given.kind) {
    case Kind::linear: return nn::LinearLr{length_, given.min_lr, warmup};
    case Kind::cosine: return nn::CosineLr{length_, given.min_lr, warmup};
    case Kind::step: {
      const std::int64_t stair = given.step_epochs == 0
                                     ? ceil_div(length_, 3)
                                     : steps_in(given.step_epochs, per_epoch_, most_steps);
      return nn::StepLr{stair, given.factor, warmup};
    }
    case Kind::one_cycle: {
      nn::OneCycleLr cycle{.total_steps = length_, .cycle_momentum = given.cycle_momentum};
      if (given.warmup > 0) cycle.pct_start = given.warmup;
      return cycle;
    }
    default: return nn::ConstantLr{warmup};  // a plateau lowers the base rate
  }
}

std::map<std::string, std::string> Plan::settings(const Scores& scores) const {
  std::map<std::string, std::string> settings;
  const auto add = [&](const char* name, const auto& value) {
    settings[name] = fmt::to_string(value);
  };
  FitOptions options = options_;
  for_each_field(options, [&]<class T>(const FitField& field, T value) {
    const bool is_set = value != field.default_value<T>();
    if (field.effect != FitField::Effect::none && (is_set || is_in_first_format(field.name))) {
      add(field.name.c_str(), value);
    }
  });
  add("seed", options_.seed);

  if (schedule()) add("total_steps", length_);
  const ScheduleOptions& schedule = options_.schedule;
  if (schedule.kind == Kind::plateau) {
    add("schedule", "plateau");
    add("plateau_factor", schedule.factor);
    add("plateau_patience", schedule.patience);
    add("min_lr", schedule.min_lr);
  }
  if (schedule.kind == Kind::plateau || options_.patience > 0) {
    add("monitor", (options_.monitor.maximize ? "highest " : "lowest ") + monitored(scores));
  }
  return settings;
}

}  // namespace reel
