#include "step.h"

#include <algorithm>
#include <utility>

#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/update.h"

namespace reel {

RunningLoss::RunningLoss(Device device) : totals_(zeros({2}, {DType::float64, device})) {}

void RunningLoss::add(const Var& loss, std::int64_t samples) {
  if (loss.value().numel() != 1 || loss.device() != totals_.device()) {
    fail("fit: expected a loss of one number on {}, got shape {} on {}",
         to_string(totals_.device()), to_string(loss.shape()), to_string(loss.device()));
  }
  kernels::launch(totals_.device(),
                  kernels::TrackLoss{totals_, loss.value(), static_cast<double>(samples)});
  samples_ += samples;
}

RunningLoss::Sum RunningLoss::take() {
  const Tensor total = totals_.select(0, 1);
  const Sum sum{total.item<double>(), std::exchange(samples_, 0)};
  fill(total, 0);
  return sum;
}

void train_step(const nn::Model& model, nn::Optimizer& optimizer, const Loss& loss,
                const Batch& batch, RunningLoss& running) {
  Tape tape;
  const Var value = loss(model.logits(batch.x), batch.y);
  running.add(value, batch.x.size(0));
  tape.backward(value);
  optimizer.step();
}

bool needs_two_rows(const nn::Model& model) {
  return std::ranges::any_of(
      model.state_dict(), [](const auto& entry) { return entry.first.ends_with("running_var"); });
}

}  // namespace reel
