#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/train/supervised.h"

namespace reel {

/// The scores of each fold, as "test_accuracy", "validation_loss", "baseline_rmse" and so on.
struct CrossValidation {
  std::vector<Scores> folds;

  /// Of the scores that all folds have: their means, and their sample standard deviations.
  Scores mean() const;
  Scores deviation() const;
  /// A row for each fold.
  std::string csv() const;
};

/// A model to train, on data with a test set.
struct Fold {
  nn::Model model;
  Recipe recipe;
  TrainingData data;
};

/// Trains and scores a model for each fold, from 0. `prepare` opens the data with that as
/// DataOptions::fold, so that whatever is learnt from the rows is learnt anew.
CrossValidation cross_validate(std::int64_t folds,
                               const std::function<Fold(std::int64_t fold)>& prepare);

}  // namespace reel
