#include "reel/train/supervised_loss.h"

#include <mutex>

#include "reel/autograd/functional.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"

#include "tabular.h"

namespace reel {
namespace {

// One loss may serve several devices and threads, and a replayed step must upload nothing.
class ClassWeights {
 public:
  explicit ClassWeights(std::vector<double> weights) : weights_(std::move(weights)) {}

  /// Undefined if there are none.
  Tensor like(const Tensor& logits) {
    if (weights_.empty()) return {};
    const std::scoped_lock lock(mutex_);
    for (const Tensor& copy : copies_) {
      if (copy.device() == logits.device() && copy.dtype() == logits.dtype()) return copy;
    }
    const Context scratch({.threads = 1});
    return copies_.emplace_back(cast(Tensor::from(weights_), logits.dtype()).to(logits.device()));
  }

 private:
  std::vector<double> weights_;
  std::vector<Tensor> copies_;
  std::mutex mutex_;
};

// Classes as one-hot rows, or as 0 and 1 for a single output.
Var as_floats(const Tensor& classes, const Tensor& logits) {
  const Var column = classes.unsqueeze(1);
  const std::int64_t width = logits.size(1);
  const Var hot = width == 1 ? column : column == Var(arange(width, logits.device()));
  return cast(hot.value(), logits.dtype());
}

Loss with_targets_converted(const Recipe& recipe, nn::Output output) {
  const Loss loss = make_loss(recipe.loss, output);
  const bool takes_indices = loss_kind(recipe.loss) == LossKind::softmax;
  const Loss converting = [=](const Var& logits, const Var& target) {
    if (is_floating(target.dtype())) return loss(logits, reshape(target.value(), logits.shape()));
    return loss(logits, takes_indices ? target : as_floats(target.value(), logits.value()));
  };
  return loss.is_replayable() ? replayable(converting) : converting;
}

Loss weighted_and_smoothed(const Recipe& recipe) {
  const auto weights = std::make_shared<ClassWeights>(recipe.class_weights);
  const double smoothing = recipe.label_smoothing;
  if (recipe.loss == "cross-entropy") {
    return replayable([=](const Var& logits, const Var& target) {
      return cross_entropy(logits, target,
                           {.weight = weights->like(logits.value()), .label_smoothing = smoothing});
    });
  }
  if (recipe.loss != "bce") {
    fail("class weights and label smoothing are for cross-entropy and bce, not for {}",
         recipe.loss);
  }
  return replayable([=](const Var& logits, const Var& target) {
    const bool has_classes = !is_floating(target.dtype());
    const Var wanted =
        has_classes ? as_floats(target.value(), logits.value()) : reshape(target, logits.shape());
    Tensor weight = weights->like(logits.value());
    if (weight.defined()) weight = index_select(weight, 0, target).value().unsqueeze(1);
    return binary_cross_entropy_with_logits(logits, wanted * (1 - smoothing) + smoothing / 2,
                                            {.weight = weight});
  });
}

// Each member has its own loss, so that they stay different, and their mean gains from that.
Loss of_each_member(const Loss& loss) {
  const Loss each = [loss](const Var& logits, const Var& target) {
    if (logits.dim() != 3) return loss(logits, target);
    Var total = loss(select(logits, 1, 0), target);
    for (std::int64_t member = 1; member < logits.size(1); ++member) {
      total = total + loss(select(logits, 1, member), target);
    }
    return total / double(logits.size(1));
  };
  return loss.is_replayable() ? replayable(each) : each;
}

// A language model's logits [N, L, vocabulary] count as N * L rows.
Loss of_each_token(const Loss& loss) {
  const Loss each = [loss](const Var& logits, const Var& target) {
    if (logits.dim() != 3 || is_floating(target.dtype())) return loss(logits, target);
    return loss(reshape(logits, {-1, logits.size(2)}), flatten(target, 0));
  };
  return loss.is_replayable() ? replayable(each) : each;
}

}  // namespace

Loss loss_for(const Recipe& recipe, nn::Output output) {
  const bool is_plain = recipe.class_weights.empty() && recipe.label_smoothing == 0;
  const Loss loss =
      is_plain ? with_targets_converted(recipe, output) : weighted_and_smoothed(recipe);
  return is_tabular(recipe.description) ? of_each_member(loss) : of_each_token(loss);
}

}  // namespace reel
