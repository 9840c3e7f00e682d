// A trained model's answers for new data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reel/data/open.h"
#include "reel/report/confusion_matrix.h"
#include "reel/train/model_file.h"

namespace reel {

/// Plain data, so that those of several models can be averaged.
struct Predictions {
  /// Empty for regression.
  std::vector<std::string> class_names;
  /// float64 [rows, classes] probabilities, or [rows, outputs] values in the targets' units.
  /// In segmentation each pixel is a row.
  Tensor values;
  /// As NewData has them, but regression targets are float64 like `values`. Undefined without
  /// labels.
  Tensor labels;
};

/// Runs the model, in evaluation mode, on rows from open_new_data.
Predictions predict(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                    std::int64_t batch_size = 64);

/// Of a segmentation model: int32 [N, H, W], with the numbers that its training masks had.
Tensor predict_masks(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                     std::int64_t batch_size = 64);

/// Precision is absent for a class that is never chosen, and recall for one that no row has.
struct ClassScores {
  std::int64_t rows = 0;
  std::optional<double> precision, recall, f1;
};

/// Each measure is over the rows that have a label, and is absent if it has no meaning.
struct PredictionScores {
  std::int64_t labelled_rows = 0;
  std::optional<double> accuracy;
  /// The root of the mean squared error, the mean absolute error, and the share of the variance
  /// that is explained.
  std::optional<double> rmse, mae, r2;
  /// What the accuracy hides where a class is rare: the mean of the classes' recalls, that of their
  /// F1 scores and, for two classes, the area under the ROC curve.
  std::optional<double> balanced_accuracy, f1, auc;
  /// Of the constant answer: these rows' commonest class, or their mean.
  std::optional<double> baseline_accuracy, baseline_rmse;
  /// For each of the model's classes.
  std::vector<ClassScores> classes = {};
  /// Of masks: the mean over the classes of intersection over union.
  std::optional<double> iou = {};
};
/// The single measures but the baselines, as "accuracy" and so on.
std::vector<std::pair<std::string, std::optional<double>>> by_name(const PredictionScores& scores);
/// A row for each class.
std::string classes_csv(const PredictionScores& scores,
                        const std::vector<std::string>& class_names);

/// Of the rows that have labels.
PredictionScores score(const Predictions& predictions);
/// That of predict's answer, without ever holding all the probabilities of many classes.
PredictionScores score(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                       std::int64_t batch_size = 64);

/// Of the rows whose label is one of the classes.
ConfusionMatrix confusion_matrix(const Predictions& predictions);
/// The same, without ever holding all the probabilities.
ConfusionMatrix confusion_matrix(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                                 std::int64_t batch_size = 64);

// Plots of the rows with labels. The curves are of the second of two classes, or of each of up to
// most_curves classes against the rest.
inline constexpr std::int64_t most_curves = 6;
void plot_roc(const std::filesystem::path& png, const Predictions& predictions);
void plot_precision_recall(const std::filesystem::path& png, const Predictions& predictions);
/// A regression's predictions against its targets.
void plot_predicted(const std::filesystem::path& png, const Predictions& predictions);

/// The `kept` columns, `prediction`, one of probabilities for each class, and `file` if there are
/// `files`. Several regression targets are `prediction_1` and so on.
std::string to_csv(const Predictions& predictions, const std::vector<std::string>& files = {},
                   const std::vector<KeptColumn>& kept = {});

}  // namespace reel
