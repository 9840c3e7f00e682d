#include "fit/state.h"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"

namespace reel {
namespace {

Texts settings_of(const nn::Model& model) {
  std::vector<std::string> frozen;
  for (const auto& [name, parameter] : model.named_parameters()) {
    if (!parameter.requires_grad()) frozen.push_back(name);
  }
  Texts settings{{"dtype", std::string(to_string(model.dtype()))},
                 {"parameters", fmt::to_string(model.parameter_count())}};
  if (!frozen.empty()) settings["frozen"] = fmt::format("{}", fmt::join(frozen, ", "));
  if (const auto pinned = model.pinned_scopes(); !pinned.empty()) {
    settings["pinned in evaluation mode"] = fmt::format("'{}'", fmt::join(pinned, "', '"));
  }
  return settings;
}

// The default monitor follows from the scores that the evaluation has given.
Texts settings_given(const Scores& scores, const TrainingState& state) {
  Texts settings = state.plan.settings(scores);
  settings.insert(state.settings.begin(), state.settings.end());
  return settings;
}

// Loading would convert a tensor of another dtype, and the run would silently end with other bits.
// What only `stored` has is a moment of the optimizer, or is refused later.
void expect_dtypes(const Checkpoint& stored, const Checkpoint& own, DType of_model) {
  for (const auto& [name, tensor] : stored.all_tensors()) {
    const auto found = own.all_tensors().find(name);
    const bool is_moment = found == own.all_tensors().end();
    if (is_moment && !name.starts_with("optimizer.")) continue;
    if (const DType dtype = is_moment ? of_model : found->second.dtype(); tensor.dtype() != dtype) {
      fail("damaged checkpoint: '{:.60}' is {}, not {}", name, to_string(tensor.dtype()),
           to_string(dtype));
    }
  }
}

// A single int64 is a count, of steps or of batches. The optimizer checks its others by the first.
void expect_room_to_count(const Checkpoint& stored) {
  for (const auto& [name, tensor] : stored.all_tensors()) {
    const bool counts = tensor.dim() == 0 || (name.starts_with("optimizer.") &&
                                              name.ends_with(".counts") && tensor.numel() > 0);
    if (!counts || tensor.dtype() != DType::int64) continue;
    if (const std::int64_t count = *tensor.data<std::int64_t>(); count > Checkpoint::most_count) {
      fail("damaged checkpoint: '{:.60}' has counted to {}", name, count);
    }
  }
}

}  // namespace

TrainingState::TrainingState(nn::Model& model, nn::Optimizer& optimizer, const Plan& plan)
    : model(model),
      optimizer(optimizer),
      plan(plan),
      settings(plan.settings()),
      running(model.device()) {
  const FitOptions& options = plan.options();
  if (const auto schedule = plan.schedule()) optimizer.set_schedule(*schedule);
  optimizer.zero_grad();
  settings.merge(optimizer.settings());
  settings.merge(settings_of(model));
  if (const Precision precision = Context::current().options().precision;
      precision != Precision::float32) {
    settings["precision"] = to_string(precision);
  }
  if (options.schedule.kind == ScheduleOptions::Kind::plateau) {
    plateau.emplace(optimizer, nn::PlateauOptions{.maximize = options.monitor.maximize,
                                                  .factor = options.schedule.factor,
                                                  .patience = options.schedule.patience,
                                                  .min_lr = options.schedule.min_lr});
  }
  if (options.patience > 0) early_stopping.emplace(model, options.patience);
  if (options.ema > 0) average.emplace(model, options.ema);
}

Checkpoint TrainingState::save() const {
  Checkpoint checkpoint;
  checkpoint.put("settings", settings_given(scores, *this));
  checkpoint.put("steps", steps);
  checkpoint.put("last_lr", last_lr);
  checkpoint.put("scores", scores);
  checkpoint.put("model", model.state_dict());
  checkpoint.put("training_state", model.training_state());
  checkpoint.put("optimizer", optimizer.state_dict());
  running.save(checkpoint);
  if (plateau) {
    checkpoint.put("plateau.best", plateau->state().best);
    checkpoint.put("plateau.bad_scores", plateau->state().bad_scores);
  }
  if (early_stopping) early_stopping->save(checkpoint);
  if (average) checkpoint.put("average", average->weights());
  return checkpoint;
}

void TrainingState::load(const Checkpoint& checkpoint) {
  // The very optimizer that made the checkpoint may come back, with the rate that a plateau left.
  if (plateau && optimizer.steps() > 0) settings["lr"] = checkpoint.text("settings.lr");
  expect_same_settings(checkpoint.texts("settings"),
                       settings_given(checkpoint.scores("scores"), *this));
  if (const std::int64_t done = checkpoint.count("steps"); done > plan.length()) {
    fail("it has done {} steps, and this run has only {}", done, plan.length());
  }
  expect_dtypes(checkpoint, save(), model.dtype());
  expect_room_to_count(checkpoint);
  restore(checkpoint, /*with_optimizer=*/true);
}

void TrainingState::restore(const Checkpoint& checkpoint, bool with_optimizer) {
  steps = checkpoint.count("steps");
  last_lr = checkpoint.number("last_lr");
  scores = checkpoint.scores("scores");
  model.load_state_dict(checkpoint.tensors("model"));
  model.load_training_state(checkpoint.tensors("training_state"));
  if (with_optimizer) optimizer.load_state_dict(checkpoint.tensors("optimizer"));
  running.load(checkpoint);
  if (plateau) {
    plateau->load_state(
        {checkpoint.number("plateau.best"), checkpoint.count("plateau.bad_scores")});
  }
  if (early_stopping) early_stopping->load(checkpoint);
  if (average) copy_all(average->weights(), checkpoint.tensors("average"));
}

}  // namespace reel
