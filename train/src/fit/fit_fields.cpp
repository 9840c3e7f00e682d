#include "reel/train/fit_fields.h"

namespace reel {
namespace {

template <class T>
FitField::Place<T> at(T FitOptions::* member) {
  return [member](FitOptions& options) -> T& { return options.*member; };
}

template <class Part, class T>
FitField::Place<T> at(Part FitOptions::* part, T Part::* member) {
  return [part, member](FitOptions& options) -> T& { return options.*part.*member; };
}

}  // namespace

// Checkpoints hold the names, so they must not change.
const std::vector<FitField>& fit_fields() {
  using enum FitField::Effect;
  using Fit = FitOptions;
  static const std::vector<FitField> fields{
      {"steps", at(&Fit::steps), none},
      {"schedule.warmup", at(&Fit::schedule, &ScheduleOptions::warmup), none},
      {"schedule.step_epochs", at(&Fit::schedule, &ScheduleOptions::step_epochs), none},
      {"stop_after_epochs", at(&Fit::stop_after_epochs), none, "stop-after",
       "End after X epochs, leaving the schedule as it is"},
      {"time_limit_seconds", at(&Fit::time_limit_seconds), none, "time-limit",
       "End training after this long, such as 5m", 0, /*is_duration=*/true},
      {"micro_batch_size", at(&Fit::micro_batch_size), step, "micro-batch-size",
       "Samples at once, for gradient accumulation, which saves memory [default: the batch]", 1},
      {"shuffle", at(&Fit::shuffle), step, "no-shuffle", "Take the samples in order"},
      {"clip_norm", at(&Fit::clip_norm), step, "clip-norm",
       "The largest L2 norm of all gradients; 0 for any"},
      {"clip_value", at(&Fit::clip_value), step, "clip-value",
       "The largest size of one gradient; 0 for any"},
      {"ema", at(&Fit::ema), step, "ema",
       "Evaluate and keep a moving average of the weights, with a decay such as 0.99"},
      {"fake_batches", at(&Fit::fake_batches), step, "fake-batches",
       "With --data fake, take N batches in turn", 1},
      {"patience", at(&Fit::patience), course, "patience",
       "Stop after N evaluations without progress, and keep the best model; 0 for never"},
      {"evaluate_every", at(&Fit::evaluate_every), course, "evaluate-every",
       "Steps between evaluations within an epoch; 0 for none [default: 0]"},
      {"log_every", at(&Fit::log_every), course, "log-every",
       "Steps between rows of metrics.csv [default: 1 at first, later up to 100]", 1},
      {"checkpoint.every", at(&Fit::checkpoint, &CheckpointOptions::every), none,
       "checkpoint-every",
       "Steps between checkpoints, written in the background [default: 0, for one every ten "
       "minutes]"},
  };
  return fields;
}

}  // namespace reel
