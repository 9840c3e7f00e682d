#include "fit/loop.h"

#include <cmath>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/distributed/broadcast.h"
#include "reel/kernels/profile_section.h"
#include "reel/nn/mode_guard.h"

namespace reel {
namespace {

constexpr double seconds_between_flushes = 5;
constexpr double seconds_between_unasked_checkpoints = 600;

}  // namespace

TrainingLoop::TrainingLoop(nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                           Batches batches, const FitOptions& options)
    : options_(options),
      batches_(std::move(batches)),
      plan_(options, batches_.per_epoch),
      state_(model, optimizer, plan_),
      replica_(join_ranks()),
      stepper_(model, optimizer, loss, options, replica_.get()),
      progress_({"train", plan_.last_step(), "steps", options.show_progress}) {
  check_precision(model.device(), Context::current().options().precision);
  // Without an evaluation, a score that will never exist is known at once.
  if ((state_.plateau || state_.early_stopping) && !options.evaluate) monitored_score();
  std::optional<Checkpoint> checkpoint;
  on_first_rank(ranks(), [&] { checkpoint = open_checkpoint(); });
  if (replica_) share_checkpoint(std::move(checkpoint));
  resumed_steps_ = state_.steps;
  resumed_samples_ = state_.running.samples_seen();
  progress_.start_from(resumed_steps_);
}

void TrainingLoop::add_settings() {
  state_.settings.merge(batches_.settings());
  for (const auto& [name, value] : options_.checkpoint.settings) {
    if (!state_.settings.emplace(name, value).second) {
      fail("fit: checkpoint.settings has '{}', which fit keeps by itself; use another name", name);
    }
  }
}

std::unique_ptr<Replica> TrainingLoop::join_ranks() {
  if (ranks().size() == 1) return nullptr;
  add_settings();
  // A resumed run may change these, but the ranks of one run may not differ in them.
  Texts settings = state_.settings;
  settings["steps"] = fmt::to_string(plan_.length());
  settings["the last step"] = fmt::to_string(plan_.last_step());
  settings["evaluate"] = options_.evaluate ? "set" : "not set";
  return std::make_unique<Replica>(state_.model, state_.optimizer, options_.parallel, settings);
}

// Returns the checkpoint that the run resumes from, if there is one.
std::optional<Checkpoint> TrainingLoop::open_checkpoint() {
  const auto& [file, every, resume, settings] = options_.checkpoint;
  if (file.empty()) {
    if (every > 0 || resume) {
      fail("fit: checkpoint.every and checkpoint.resume need a checkpoint.file");
    }
    return {};
  }
  if (!replica_) add_settings();
  writer_.emplace(file);
  if (!std::filesystem::exists(file)) return {};
  if (!resume) fail("fit: {} exists already; set checkpoint.resume, or remove it", file.string());
  try {
    Checkpoint checkpoint = Checkpoint::read(file);
    state_.load(checkpoint);
    if (!history_.restore(checkpoint))
      progress_.note("the checkpoint's .history is lost, so the curves start late");
    progress_.note(fmt::format("resuming after step {}", state_.steps));
    return checkpoint;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    fail("cannot resume from {}: {}", file.string(), error.what());
  }
}

// By message, since the other ranks may not see rank 0's files.
void TrainingLoop::share_checkpoint(std::optional<Checkpoint> checkpoint) {
  if (!ranks().any(checkpoint.has_value())) return;
  Checkpoint shared = std::move(checkpoint).value_or(Checkpoint());
  if (options_.parallel.strategy == Strategy::parameter_server) {
    std::erase_if(shared.all_tensors(),
                  [](const auto& entry) { return entry.first.starts_with("optimizer."); });
  }
  shared.all_texts() = broadcast(ranks(), shared.all_texts());
  shared.all_tensors() = broadcast(ranks(), shared.all_tensors());
  if (ranks().rank() == 0) return;
  state_.restore(shared, replica_->updates());
  history_.restore(shared);
}

FitResult TrainingLoop::run() {
  const ModeGuard training(state_.model, true);
  timer_.start_group();
  std::optional<StopReason> reason = reason_to_stop();
  while (!reason) {
    take_step();
    if (plan_.records(state_.steps)) {
      record_losses();
      if (plan_.evaluates(state_.steps)) evaluate();
      if (options_.observer != nullptr && since_flush_.seconds() >= seconds_between_flushes) {
        alone([&] { options_.observer->flush(); });
        since_flush_.restart();
      }
      timer_.start_group();
    }
    reason = reason_to_stop();
    if (!reason && writer_) alone([&] { checkpoint_if_due(*writer_); });
  }
  return close(*reason);
}

std::optional<StopReason> TrainingLoop::reason_to_stop() const {
  if (state_.steps == plan_.length()) return StopReason::finished;
  if (state_.early_stopping && state_.early_stopping->out_of_patience()) {
    return StopReason::early_stopping;
  }
  if (state_.steps >= plan_.last_step()) return StopReason::stop_after;
  if (state_.steps == resumed_steps_) return {};
  const bool interrupted = options_.interrupted && options_.interrupted();
  const bool late =
      options_.time_limit_seconds > 0 && clock_.seconds() >= options_.time_limit_seconds;
  const auto anywhere = [&](bool here) { return replica_ ? ranks().any(here) : here; };
  if (!anywhere(interrupted || late || failure_)) return {};
  return anywhere(interrupted) ? StopReason::interrupted : StopReason::time_limit;
}

void TrainingLoop::take_step() {
  if (plan_.ends_epoch(state_.steps)) state_.running.start_epoch();
  state_.last_lr = state_.optimizer.lr();
  if (replica_) replica_->begin_step();
  stepper_.step(batches_, state_.steps, state_.running);
  if (state_.model.device().is_cuda()) count_replay();
  if (state_.average) state_.average->update(state_.steps + 1);
  timer_.count_step();
  progress_.update(++state_.steps);
}

void TrainingLoop::count_replay() {
  const std::string_view why = stepper_.why_plain();
  if (why.empty()) {
    ++replayed_steps_;
  } else if (++plain_steps_[std::string(why)] == 1 && why != StepGraph::warm_up) {
    progress_.note(fmt::format("step {} runs without a CUDA graph: {}", state_.steps + 1, why));
  }
}

void TrainingLoop::record(std::string_view name, double value) {
  if (options_.observer == nullptr) return;
  alone([&] { options_.observer->record(state_.steps, name, value); });
}

void TrainingLoop::alone(const std::function<void()>& work) {
  if (!replica_) return work();
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void TrainingLoop::share_failure() const {
  on_first_rank(ranks(), [&] {
    if (failure_) std::rethrow_exception(failure_);
  });
}

void TrainingLoop::record_losses() {
  const double loss = state_.running.end_group();
  timer_.end_group();
  record("epoch", plan_.epochs_at(state_.steps));
  record("lr", state_.last_lr);
  record("train_loss", loss);
  progress_.set_detail(fmt::format("loss {:.4g}", loss));
}

void TrainingLoop::evaluate() {
  if (state_.average) state_.average->swap();
  state_.scores = run_evaluation(state_.model, options_);
  if (replica_) state_.scores = broadcast(ranks(), state_.scores);
  std::string line = fmt::format("epoch {:.4g}", plan_.epochs_at(state_.steps));
  for (const auto& [name, value] : state_.scores) {
    if (!std::isfinite(value)) {
      fail("training diverged: {} is {} after step {}; try a lower learning rate", name, value,
           state_.steps);
    }
    record(name, value);
    line += fmt::format(", {} {:.4g}", name, value);
  }
  if (options_.evaluate) progress_.note(line);
  if (options_.observer != nullptr) {
    alone([&] { options_.observer->record_weights(state_.steps, state_.model); });
  }

  // An evaluation out of turn must not leave the optimizer with another rate.
  if (state_.plateau && plan_.evaluates(state_.steps) && state_.plateau->step(monitored_score())) {
    progress_.note(fmt::format("the learning rate falls to {:.4g}", state_.optimizer.base_lr()));
  }
  if (state_.early_stopping) {
    const double score = monitored_score();
    state_.early_stopping->judge(state_.model, state_.steps, state_.scores,
                                 options_.monitor.maximize ? -score : score);
  }
  if (state_.average) state_.average->swap();
}

double TrainingLoop::monitored_score() const {
  const std::string name = plan_.monitored(state_.scores);
  if (state_.scores.contains(name)) return state_.scores.at(name);
  if (name == "train_loss") return state_.running.epoch_mean();
  std::string known = "train_loss";
  for (const auto& score : state_.scores) known += ", " + score.first;
  fail("fit: there is no score '{}' to monitor; this run has {}", name, known);
}

void TrainingLoop::checkpoint_if_due(CheckpointWriter& writer) {
  if (options_.checkpoint.every == 0) {
    if (since_checkpoint_.seconds() < seconds_between_unasked_checkpoints) return;
    expect_finite_weights();
    writer.write(history_.with_all(state_.save()));
    since_checkpoint_.restart();
    return;
  }
  // Only now does the optimizer have its moments.
  if (state_.steps == resumed_steps_ + 1) writer.reserve(state_.save());
  writer.check();
  if (!plan_.checkpoints(state_.steps)) return;
  const ProfileSection section("checkpoint");
  expect_finite_weights();
  writer.write_in_background(history_.with_recent(state_.save()), state_.model.device());
}

// On a GPU, the wait also brings out a loss that was not finite.
void TrainingLoop::expect_finite_weights() const {
  if (std::isfinite(norm_of_weights(state_.model).item<double>())) return;
  fail("training diverged: the weights are not finite after step {}; try a lower learning rate",
       state_.steps);
}

// The checkpoint comes first. What follows it is due only because the run ends here, so a resumed
// run must know nothing of it.
FitResult TrainingLoop::close(StopReason reason) {
  Context::current().wait(state_.model.device());
  timer_.end_group();
  expect_finite_weights();
  if (writer_ && state_.steps > resumed_steps_) {
    alone([&] {
      writer_->write(history_.with_all(state_.save()));
      history_.remove();
    });
  }
  share_failure();

  if (!plan_.records(state_.steps)) record_losses();
  if (!plan_.evaluates(state_.steps) && reason != StopReason::interrupted) evaluate();
  if (options_.observer != nullptr) alone([&] { options_.observer->flush(); });
  share_failure();
  if (reason == StopReason::time_limit) progress_.note("the time limit is reached");

  if (state_.average) state_.average->swap();
  FitResult result{.train_loss = state_.running.epoch_mean(),
                   .scores = state_.scores,
                   .steps = state_.steps,
                   .samples_seen = state_.running.samples_seen(),
                   .stop_reason = reason,
                   .resumed_steps = resumed_steps_,
                   .step_ms = timer_.median_ms(),
                   .replayed_steps = replayed_steps_,
                   .plain_steps = plain_steps_};
  if (const auto& best = state_.early_stopping; best && best->best_step() > 0) {
    state_.model.load_state_dict(best->best_weights());
    result.scores = best->best_scores();
    result.best_step = best->best_step();
    progress_.note(fmt::format("keeping the weights of step {}, which had the best {}",
                               result.best_step, plan_.monitored(result.scores)));
  }
  if (writer_) result.checkpoints = writer_->cost();
  if (replica_) result.parallel = replica_->cost();
  if (result.step_ms > 0) {
    const double rows =
        double(result.samples_seen - resumed_samples_) / double(result.steps - resumed_steps_);
    result.examples_per_second = 1e3 * rows / result.step_ms;
  }
  result.seconds = clock_.seconds();
  return result;
}

}  // namespace reel
