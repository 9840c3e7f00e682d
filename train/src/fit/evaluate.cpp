#include "reel/train/evaluate.h"

#include <algorithm>
#include <cmath>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/distributed/mpi.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/inspection.h"
#include "reel/nn/mode_guard.h"
#include "reel/train/data_parallel.h"
#include "reel/train/replay.h"

#include "fit/split_batch.h"

namespace reel {
namespace {

Var in_float64(const Var& x) { return cast(x, DType::float64); }

// The class of each row: that of its largest value, or for a single value, whether it is above
// `boundary`.
Var classes_of(const Var& rows, double boundary) {
  if (rows.dim() > 1 && rows.size(1) > 1) return in_float64(argmax(rows, 1));
  return in_float64(rows > boundary);
}

// The share of the batch that is classified rightly.
Var accuracy_of(const Var& logits, const Tensor& target) {
  const Var predicted = reshape(classes_of(logits, 0), {-1});
  const bool holds_indices = !is_floating(target.dtype());
  const Var wanted = reshape(holds_indices ? in_float64(target) : classes_of(target, 0.5), {-1});
  if (predicted.shape() != wanted.shape()) {
    fail("evaluate: targets {} give no class for each row of the logits {}",
         to_string(target.shape()), to_string(logits.shape()));
  }
  return mean(in_float64(predicted == wanted));
}

}  // namespace

Scores evaluate(const nn::Model& model, const Loss& loss, const Dataset& data,
                const EvaluateOptions& options) {
  if (data.size() == 0) fail("evaluate: the data set has no rows");
  const ModeGuard evaluation(model, false);
  const NoGrad no_grad;
  const Device device = model.device();
  const Ranks ranks = mpi::is_rehearsed(device) ? Ranks() : options.parallel.ranks;
  ranks.require_same({{"the rows to evaluate", std::to_string(data.size())},
                      {"the evaluation's batch size", std::to_string(options.batch_size)},
                      {"classification", options.classification ? "true" : "false"},
                      {"strategy", std::string(to_string(options.parallel.strategy))}});
  const Loader loader(
      data,
      {.batch_size = options.batch_size, .device = device, .shard = shard_of(options.parallel)});
  const Epoch epoch = loader.epoch(0);

  const Tensor totals = zeros({3}, {DType::float64, device});
  const auto add = [&](std::int64_t place, const Var& batch_mean, std::int64_t rows) {
    if (batch_mean.value().numel() != 1) {
      fail("evaluate: expected a loss of one number, got shape {}", to_string(batch_mean.shape()));
    }
    const Tensor total = totals.select(0, place);
    copy(total, (total + reshape(in_float64(batch_mean), {}) * double(rows)).value());
  };
  // The batches between the second and the last take the memory of the second.
  SplitBatch::Parts batches{
      .count = device.is_dry_run() ? std::min<std::int64_t>(epoch.size(), 3) : epoch.size(),
      .rows = data.size()};
  batches.at = [&](std::int64_t number) {
    if (ranks.size() > 1) mpi::keep_alive();  // a parameter server only waits
    return epoch[number + 1 == batches.count ? epoch.size() - 1 : number];
  };
  // A rank without rows never runs the loss, so it is told of each sum that the loss needs.
  if (ranks.size() > 1) {
    batches.sum_over_ranks = [&](double weight) {
      ranks.any(true);
      return ranks.sum(weight);
    };
  }
  SplitBatch whole(model, mean_loss_of(model, loss), batches);
  const auto score = [&](const Batch& batch) {
    const auto& [x, y] = batch;
    if (x.size(0) == 0) return Tensor();
    const Vars outputs = model.forward(vars_of(batch.inputs()));
    add(0, loss(outputs, vars_of(batch.targets())), x.size(0));
    if (!options.classification) return Tensor();
    add(1, accuracy_of(outputs.at(0), y), x.size(0));
    if (!is_floating(y.dtype())) add(2, mean(in_float64(in_float64(y) < 0)), x.size(0));
    return Tensor();
  };
  // The first batch weighs all targets, and the last may be short. Two more go to the capture.
  constexpr std::int64_t least_to_replay = 8;
  const bool replays = options.replay && ranks.size() == 1 && epoch.size() >= least_to_replay &&
                       nn::is_replayable(model) && loss.is_replayable();
  score(whole.enter(0));
  {
    Replay replay(score);
    for (std::int64_t number = 1; number + 1 < batches.count; ++number) {
      replays ? replay(whole.enter(number)) : score(whole.enter(number));
    }
  }
  if (batches.count > 1) score(whole.enter(batches.count - 1));
  while (ranks.any(false)) ranks.sum(0);

  const auto sums = device.is_dry_run() ? std::vector<double>(3) : totals.to_vector<double>();
  Scores scores{{options.split + "_loss", ranks.sum(sums[0]) / double(data.size())}};
  if (options.classification) {
    const double labelled = double(data.size()) - std::round(ranks.sum(sums[2]));
    scores[options.split + "_accuracy"] = ranks.sum(sums[1]) / std::max(labelled, 1.0);
  }
  return scores;
}

double mean_loss(const nn::Model& model, const Loss& loss, const Dataset& data,
                 std::int64_t batch_size) {
  return evaluate(model, loss, data, {batch_size, /*classification=*/false}).at("test_loss");
}

}  // namespace reel
