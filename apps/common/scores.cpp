#include "common/scores.h"

namespace reel::apps {

std::vector<std::pair<std::string, std::optional<double>>> by_name(const PredictionScores& scores) {
  return {{"accuracy", scores.accuracy},
          {"balanced_accuracy", scores.balanced_accuracy},
          {"f1", scores.f1},
          {"auc", scores.auc},
          {"rmse", scores.rmse},
          {"mae", scores.mae},
          {"r2", scores.r2}};
}

void report_scores(Run& run, const PredictionScores& test, const PredictionScores& validation) {
  for (const auto& [name, value] : by_name(test)) run.report("test_" + name, value);
  report_baselines(run, test);
  for (const auto& [name, value] : by_name(validation)) run.report("validation_" + name, value);
}

void report_baselines(Run& run, const PredictionScores& scores) {
  run.report("baseline_accuracy", scores.baseline_accuracy);
  run.report("baseline_rmse", scores.baseline_rmse);
  if (scores.accuracy && scores.accuracy <= scores.baseline_accuracy && scores.accuracy < 1) {
    run.say("the model is no more accurate than always answering the commonest class");
  }
}

}  // namespace reel::apps
