#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "reel/autograd/var.h"

namespace reel {

/// The mean loss of a batch. It is made from a function of Model::logits and the target, such as
/// cross_entropy, or from one of all the outputs and all the targets, as two Vars lists.
class Loss {
 public:
  Loss() = default;
  template <class Function>
    requires(!std::same_as<Function, Loss> && (std::invocable<Function&, const Var&, const Var&> ||
                                               std::invocable<Function&, const Vars&, const Vars&>))
  Loss(Function function) {
    if constexpr (std::invocable<Function&, const Var&, const Var&>) {
      single_ = std::move(function);
    } else {
      multi_ = std::move(function);
    }
  }

  Var operator()(const Var& logits, const Var& target) const;
  Var operator()(const Vars& outputs, const Vars& targets) const;
  explicit operator bool() const { return single_ || multi_; }

  /// Whether it is one of reel's own, with or without options, or replayable().
  bool is_replayable() const;

 private:
  friend Loss replayable(Loss loss);

  std::function<Var(const Var&, const Var&)> single_;
  std::function<Var(const Vars&, const Vars&)> multi_;
  bool vouched_for_ = false;
};

/// The loss, with the promise that its host code does the same at every call, and has no effect of
/// its own. On a GPU, fit may then replay its kernels without calling it.
Loss replayable(Loss loss);

}  // namespace reel
