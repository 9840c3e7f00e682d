#pragma once

#include <cstdint>
#include <limits>

#include "reel/nn/model.h"
#include "reel/train/checkpoint.h"

namespace reel {

/// Keeps a copy of the model that has scored best, and counts the evaluations since.
class EarlyStopping {
 public:
  EarlyStopping(const nn::Model& model, std::int64_t patience);

  /// `cost` is the watched one of the `scores`, negated if higher is better.
  void judge(const nn::Model& model, std::int64_t step, const Scores& scores, double cost);
  bool out_of_patience() const { return evaluations_since_ >= patience_; }

  /// 0 before the first evaluation.
  std::int64_t best_step() const { return step_; }
  const Scores& best_scores() const { return scores_; }
  const Tensors& best_weights() const { return weights_; }

  void save(Checkpoint& checkpoint) const;
  void load(const Checkpoint& checkpoint);

 private:
  std::int64_t patience_;
  std::int64_t evaluations_since_ = 0;

  Tensors weights_;
  std::int64_t step_ = 0;
  Scores scores_;
  double cost_ = std::numeric_limits<double>::infinity();
};

}  // namespace reel
