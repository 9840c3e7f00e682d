#include "fit/step.h"

#include <algorithm>
#include <utility>

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/kernels/clip.h"
#include "reel/kernels/profile_section.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"
#include "reel/nn/batch_part.h"
#include "reel/nn/clip.h"

#include "mode_guard.h"

namespace reel {
namespace {

constexpr std::int64_t group_place = 1;
constexpr std::int64_t epoch_place = 2;

Tensor rows_of(const Tensor& tensor, std::int64_t first, std::int64_t stop) {
  return tensor.defined() ? tensor.slice(0, first, stop) : tensor;
}

}  // namespace

RunningLoss::RunningLoss(Device device) : totals_(zeros({3}, {DType::float64, device})) {}

void RunningLoss::add(const Var& loss, std::int64_t samples, bool starts_step) {
  if (loss.value().numel() != 1 || loss.device() != totals_.device()) {
    fail("fit: expected a loss of one number on {}, got shape {} on {}",
         to_string(totals_.device()), to_string(loss.shape()), to_string(loss.device()));
  }
  launch(totals_.device(), kernels::TrackLoss{totals_, loss.value(), double(samples), starts_step});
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
                 const FitOptions& options)
    : model_(model),
      optimizer_(optimizer),
      loss_(loss),
      options_(options),
      parameters_(model.parameters()),
      needs_two_rows_(needs_two_rows(model)) {}

std::int64_t Stepper::parts_of(std::int64_t rows) const {
  if (options_.micro_batch_size == 0 || rows <= options_.micro_batch_size) return 1;
  const std::int64_t parts = ceil_div(rows, options_.micro_batch_size);
  return needs_two_rows_ ? std::min(parts, rows / 2) : parts;
}

void Stepper::step(const Batch& batch, RunningLoss& running) const {
  const std::int64_t rows = batch.x.size(0);
  const std::int64_t parts = parts_of(rows);
  for (std::int64_t part = 0, first = 0; part < parts; ++part) {
    const std::int64_t stop = first + ceil_div(rows - first, parts - part);
    const Batch own =
        parts == 1 ? batch : Batch{rows_of(batch.x, first, stop), rows_of(batch.y, first, stop)};
    Tape tape;
    const Var mean = loss_(nn::logits_of_part(model_, own.x, {first, stop == rows}), own.y);
    running.add(mean, stop - first, part == 0);
    const double share = double(stop - first) / double(rows);
    tape.backward(mean, full(mean.shape(), share, mean.value().options()));
    first = stop;
  }
  if (options_.clip_value > 0) nn::clip_grad_value(parameters_, options_.clip_value);
  if (options_.clip_norm > 0) nn::clip_grad_norm(parameters_, options_.clip_norm);
  optimizer_.step();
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
