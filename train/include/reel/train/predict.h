// A trained model's answers for new data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/open.h"
#include "reel/train/confusion_matrix.h"
#include "reel/train/model_file.h"

namespace reel {

/// Plain data, so that those of several models can be averaged.
struct Predictions {
  /// Empty for regression.
  std::vector<std::string> class_names;
  /// float64 [rows, classes] probabilities, or [rows, outputs] quantities in the targets' units.
  Tensor values;
  /// As NewData has them, but quantities are float64 like `values`. Undefined without labels.
  Tensor labels;
};

/// Runs the model, which should be in evaluation mode, on rows from open_new_data.
Predictions predict(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                    std::int64_t batch_size = 64);

/// Each measure is over the rows that have a label, and is absent if it has no meaning.
struct PredictionScores {
  std::int64_t labelled_rows = 0;
  std::optional<double> accuracy;
  /// The root of the mean squared error, the mean absolute error, and the share of the variance
  /// that is explained.
  std::optional<double> rmse, mae, r2;
};
PredictionScores score(const Predictions& predictions);

/// Of the rows whose label is one of the classes.
ConfusionMatrix confusion_matrix(const Predictions& predictions);

/// The column `prediction`, one of probabilities for each class, and `file` if there are `files`.
/// Several quantities are `prediction_1` and so on.
std::string to_csv(const Predictions& predictions, const std::vector<std::string>& files = {});

}  // namespace reel
