#include "reel/chess/policy.h"

#include <algorithm>
#include <cmath>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/data/loader.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/mode_guard.h"

#include "data/mover_planes.h"

namespace reel::chess {
namespace {

constexpr double value_weight = 4;

Var legal_logits(const Var& outputs, const Var& legal) {
  return where(legal, slice(outputs, 1, 0, policy_size), -1e9);
}
Var value_logits(const Var& outputs) { return slice(outputs, 1, policy_size, policy_size + 1); }

// Both are means over all rows, so the parts of a batch add up to the whole.
Var policy_and_value(const Vars& outputs, const Vars& targets) {
  const Var policy = cross_entropy(legal_logits(outputs[0], targets[1]), targets[0],
                                   {.ignore_index = -1, .reduction = Reduction::none});
  const Var value = binary_cross_entropy_with_logits(value_logits(outputs[0]), targets[2],
                                                     {.weight = targets[3].value()});
  return mean(policy) + value_weight * value;
}

}  // namespace

Loss policy_value_loss() { return replayable(policy_and_value); }

std::vector<Judgement> judge(const Network& network, std::span<const Situation> situations) {
  if (!network.plays()) {
    fail("this network tells the legal moves, and cannot choose one; train with --task play");
  }
  const Tensor x = empty_inputs(std::ssize(situations), Planes::mover, Device::cpu());
  for (std::int64_t i = 0; i < std::ssize(situations); ++i) {
    write_mover_planes(situations[i], false, x.data<float>() + i * x.stride(0));
  }
  const NoGrad no_grad;
  const ModeGuard evaluation(network.model, false);
  const Var logits =
      network.model.logits(cast(x.to(network.model.device()), network.model.dtype()));
  const Tensor outputs = contiguous(cast(logits.value(), DType::float32)).to(Device::cpu());

  std::vector<Judgement> judgements;
  for (const float* row = outputs.data<float>(); const Situation& situation : situations) {
    Judgement& judged =
        judgements.emplace_back(Judgement{situation.position.legal_moves(), {}, row[policy_size]});
    std::vector<float>& shares = judged.probabilities;
    for (const Move move : judged.moves)
      shares.push_back(row[policy_index(move, situation.position.side_to_move())]);
    const float top = shares.empty() ? 0 : std::ranges::max(shares);
    float total = 0;
    for (float& share : shares) total += share = std::exp(share - top);
    for (float& share : shares) share /= total;
    if (!std::isfinite(total + judged.value)) fail("the network's outputs are not finite");
    row += policy_size + 1;
  }
  return judgements;
}

Scores evaluate_play(const nn::Model& model, const Dataset& data, std::int64_t batch_size) {
  if (data.size() == 0) fail("evaluate: there are no positions");
  const NoGrad no_grad;
  const ModeGuard evaluation(model, false);
  Var totals = zeros({5}, {DType::float64, model.device()});
  for (const Batch& batch :
       Loader(data, {.batch_size = batch_size, .device = model.device(), .workers = 0})) {
    const Vars targets{batch.y, batch.more_y[0], batch.more_y[1], batch.more_y[2]};
    const Var outputs = model.logits(batch.x);
    const auto total = [](const Var& terms) { return sum(cast(terms, DType::float64)); };
    totals =
        totals + stack({total(policy_and_value({outputs}, targets)) * double(batch.x.size(0)),
                        total(argmax(legal_logits(outputs, targets[1]), {1}) == targets[0]),
                        total(cast(targets[0], DType::float64) >= 0),
                        total(targets[3] * square(sigmoid(value_logits(outputs)) - targets[2])),
                        total(targets[3])});
    if (model.device().is_dry_run()) return {};
  }
  const std::vector<double> sums = totals.value().to_vector<double>();
  Scores scores{{"test_loss", sums[0] / double(data.size())}};
  if (sums[2] > 0) scores["move_accuracy"] = sums[1] / sums[2];
  if (sums[4] > 0) scores["value_loss"] = sums[3] / sums[4];
  return scores;
}

}  // namespace reel::chess
