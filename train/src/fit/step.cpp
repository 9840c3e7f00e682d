#include "fit/step.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/kernels/clip.h"
#include "reel/kernels/profile_section.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/track_loss.h"
#include "reel/nn/clip.h"
#include "reel/nn/inspection.h"
#include "reel/nn/mode_guard.h"

#include "fit/replay_support.h"
#include "fit/replica.h"

namespace reel {
namespace {

constexpr std::int64_t group_place = 1;
constexpr std::int64_t epoch_place = 2;

}  // namespace

RunningLoss::RunningLoss(Device device) : totals_(zeros({3}, {DType::float64, device})) {}

void RunningLoss::add(const Var& loss, std::int64_t samples, bool starts_step) {
  expect_one_number("fit", loss, totals_.device());
  launch(totals_.device(), kernels::TrackLoss{totals_, loss.value(), double(samples), starts_step});
}

void RunningLoss::count(std::int64_t samples) {
  group_samples_ += samples;
  epoch_samples_ += samples;
  samples_seen_ += samples;
}

void RunningLoss::start_epoch() {
  fill(totals_.select(0, epoch_place), 0);
  epoch_samples_ = 0;
}

double RunningLoss::end_group() {
  const Tensor total = totals_.select(0, group_place);
  const double mean = total.item<double>() / double(std::exchange(group_samples_, 0));
  fill(total, 0);
  return mean;
}

double RunningLoss::epoch_mean() const {
  return totals_.select(0, epoch_place).item<double>() / double(epoch_samples_);
}

void RunningLoss::save(Checkpoint& checkpoint) const {
  checkpoint.put("loss", Tensors{{"totals", totals_}});
  checkpoint.put("loss.group_samples", group_samples_);
  checkpoint.put("loss.epoch_samples", epoch_samples_);
  checkpoint.put("samples_seen", samples_seen_);
}

void RunningLoss::load(const Checkpoint& checkpoint) {
  copy_all({{"totals", totals_}}, checkpoint.tensors("loss"));
  group_samples_ = checkpoint.count("loss.group_samples");
  epoch_samples_ = checkpoint.count("loss.epoch_samples");
  samples_seen_ = checkpoint.count("samples_seen");
}

Stepper::Stepper(const nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                 const FitOptions& options, Replica* replica)
    : model_(model),
      optimizer_(optimizer),
      loss_(loss),
      options_(options),
      replica_(replica),
      parameters_(model.parameters()),
      needs_two_rows_(needs_two_rows(model)),
      is_replayable_(nn::is_replayable(model) && loss.is_replayable()),
      graph_(model.device()) {}

void Stepper::step(const Batches& batches, std::int64_t done, RunningLoss& running) {
  const auto whole_step = [&] {
    train_on(batches.after(done), running);
    return Tensor();
  };
  if (const std::string_view why = why_not_to_replay(batches, done); !why.empty()) {
    graph_.run_plainly(whole_step, why);
  } else if (batches.seek(done)) {
    run_unless_profiled(graph_, whole_step);
  } else {
    copy_batch(streamed_, batches.after(done));
    run_unless_profiled(graph_, [&] {
      train_on(streamed_, running);
      return Tensor();
    });
  }
  if (replica_ == nullptr) running.count(batches.rows_after(done));
}

std::string_view Stepper::why_not_to_replay(const Batches& batches, std::int64_t done) const {
  if (model_.device().is_cpu()) return "the device is not a GPU";
  if (options_.replay == false) return "replay is turned off";
  if (replica_ != nullptr) return "the ranks exchange gradients through the host";
  if (!options_.replay.value_or(is_replayable_)) {
    return "a layer or the loss has host code that is not marked as replayable";
  }
  return batches.rows_after(done) == batches.rows ? std::string_view() : odd_batch;
}

void Stepper::train_on(const Batch& batch, RunningLoss& running) const {
  if (replica_ == nullptr) {
    backward_alone(batch, running);
  } else {
    const auto [mean, rows] = replica_->backward(batch, loss_, options_.micro_batch_size);
    running.add(full({}, mean, {DType::float64, model_.device()}), rows, true);
    running.count(rows);
    // A GPU's fault must come out on all ranks now, before one of them waits for another.
    if (!std::isfinite(mean)) Context::current().wait(model_.device());
  }
  if (options_.clip_value > 0) nn::clip_grad_value(parameters_, options_.clip_value);
  if (options_.clip_norm > 0) nn::clip_grad_norm(parameters_, options_.clip_norm);
  replica_ == nullptr ? optimizer_.step() : replica_->step();
}

// Unlike a replica, this leaves the loss on the device, so the host never waits.
void Stepper::backward_alone(const Batch& batch, RunningLoss& running) const {
  const std::int64_t rows = batch.x.size(0);
  const int parts = parts_of(rows, options_.micro_batch_size, needs_two_rows_);
  SplitBatch whole(model_, mean_loss_of(model_, loss_), micro_batches(batch, parts, rows));
  whole.accumulate(0, [&](const SplitBatch::Pass& pass) {
    running.add(pass.mean_loss, pass.rows, pass.part == 0);
    pass.backward(nullptr);
  });
}

int parts_of(std::int64_t rows, std::int64_t micro_batch_size, bool needs_two_rows) {
  if (micro_batch_size == 0 || rows <= micro_batch_size) return 1;
  const std::int64_t parts =
      std::min(ceil_div(rows, micro_batch_size), needs_two_rows ? rows / 2 : rows);
  if (!std::in_range<int>(parts)) fail("a batch has too many micro-batches: {}", parts);
  return static_cast<int>(parts);
}

Batch rows_of(const Batch& batch, Shard shard) {
  if (shard.count == 1) return batch;
  const std::int64_t first = shard.first(batch.x.size(0));
  return batch.slice(first, first + shard.size(batch.x.size(0)));
}

SplitBatch::Parts micro_batches(const Batch& own, int count, std::int64_t all_rows) {
  const auto at = [&own, count](std::int64_t part) { return rows_of(own, {int(part), count}); };
  return {.count = count, .at = at, .rows = all_rows};
}

void expect_one_number(std::string_view op, const Var& loss, Device device) {
  if (loss.value().numel() == 1 && loss.device() == device) return;
  fail("{}: expected a loss of one number on {}, got shape {} on {}", op, to_string(device),
       to_string(loss.shape()), to_string(loss.device()));
}

bool needs_two_rows(const nn::Model& model) {
  return std::ranges::any_of(
      model.state_dict(), [](const auto& entry) { return entry.first.ends_with("running_var"); });
}

Tensor norm_of_weights(const nn::Model& model) {
  std::vector<Tensor> weights;
  for (const Parameter& parameter : model.parameters()) weights.push_back(parameter.value());
  Tensor norm = Tensor::empty({}, {DType::float64, model.device()});
  launch(model.device(), kernels::JointNorm{norm, weights});
  return norm;
}

Scores run_evaluation(nn::Model& model, const FitOptions& options) {
  if (!options.evaluate) return {};
  const ProfileSection section("evaluation");
  const ModeGuard evaluation(model, false);
  const NoGrad no_grad;
  return options.evaluate(model);
}

}  // namespace reel
