#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "reel/train/predict.h"

#include "common/run.h"

namespace reel::apps {

/// By their keys in a summary, without the baselines.
std::vector<std::pair<std::string, std::optional<double>>> by_name(const PredictionScores& scores);

/// Each as test_NAME and validation_NAME, and then the baselines of the test rows.
void report_scores(Run& run, const PredictionScores& test, const PredictionScores& validation);

/// What the constant answer scores, and a remark if the model does no better.
void report_baselines(Run& run, const PredictionScores& scores);

}  // namespace reel::apps
