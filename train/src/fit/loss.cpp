#include "reel/train/loss.h"

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"

namespace reel {
namespace {

template <class... Options>
bool is_one_of(const std::function<Var(const Var&, const Var&)>& loss,
               const LossFunction<Options>&... kinds) {
  return ((loss.target<LossFunction<Options>>() || loss.target<decltype(kinds.with({}))>()) || ...);
}

}  // namespace

Var Loss::operator()(const Var& logits, const Var& target) const {
  return multi_ ? multi_({logits}, {target}) : single_(logits, target);
}

Var Loss::operator()(const Vars& outputs, const Vars& targets) const {
  if (multi_) return multi_(outputs, targets);
  if (outputs.size() != 1 || targets.size() > 1) {
    fail(
        "the loss takes one output and one target, got {} and {}; write it as a function of "
        "(const Vars& outputs, const Vars& targets)",
        outputs.size(), targets.size());
  }
  return single_(outputs[0], targets.empty() ? Var() : targets[0]);
}

bool Loss::is_replayable() const {
  return vouched_for_ || is_one_of(single_, mse_loss, l1_loss, huber_loss, binary_cross_entropy,
                                   binary_cross_entropy_with_logits, cross_entropy, nll_loss);
}

Loss replayable(Loss loss) {
  loss.vouched_for_ = true;
  return loss;
}

}  // namespace reel
