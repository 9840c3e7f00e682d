#pragma once

#include <string>
#include <vector>

#include "reel/train/predict.h"

#include "common/run.h"

namespace reel::apps {

/// Each as test_NAME and validation_NAME, and then the baselines of the test rows.
void report_scores(Run& run, const PredictionScores& test, const PredictionScores& validation);

/// What the constant answer scores, and a remark if the model does no better.
void report_baselines(Run& run, const PredictionScores& scores);

/// What save_classes and draw_scores may write.
inline const std::vector<std::string>& score_files() {
  static const std::vector<std::string> names{"classes.csv", "roc.png", "precision_recall.png",
                                              "predicted.png"};
  return names;
}

/// Precision and recall by class, for the summary and for the run's folder.
void report_classes(Run& run, const PredictionScores& scores, const std::vector<std::string>& names,
                    const std::string& prefix);
void save_classes(const Run& run, const PredictionScores& scores,
                  const std::vector<std::string>& names);

/// Those of the plots that suit the predictions, but for the confusion matrix.
void draw_scores(Run& run, const Predictions& predictions);

}  // namespace reel::apps
