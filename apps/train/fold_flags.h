// --folds: the model learns from all rows, and is scored by others that each leave out a fold.
#pragma once

#include <functional>

#include "reel/train/cross_validation.h"

#include "common/data_flags.h"

namespace reel::apps {

inline constexpr const char* folds_name = "folds.csv";

struct FoldFlags {
  std::optional<std::int64_t> count;

  std::vector<Flag> declare();
  /// Before the data is opened.
  SplitNeeds settle(const DataFlags& source, TrainingFlags& training) const;
  /// Trains the folds' models, and reports the means of their scores as the test's.
  void run(Run& run, const DataFlags& source,
           const std::function<Fold(TrainingData)>& prepare) const;
};

}  // namespace reel::apps
