#include "reel/train/cross_validation.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"
#include "reel/train/predict.h"

namespace reel {

Scores CrossValidation::mean() const {
  Scores means;
  for (const Scores& fold : folds) {
    for (const auto& [name, value] : fold) means[name] += value / double(folds.size());
  }
  std::erase_if(means, [&](const auto& score) {
    return std::ranges::any_of(folds,
                               [&](const Scores& fold) { return !fold.contains(score.first); });
  });
  return means;
}

Scores CrossValidation::deviation() const {
  Scores deviations;
  for (const auto& [name, centre] : mean()) {
    double squares = 0;
    for (const Scores& fold : folds) squares += std::pow(fold.at(name) - centre, 2);
    deviations[name] = std::sqrt(squares / double(folds.size() - 1));
  }
  return deviations;
}

std::string CrossValidation::csv() const {
  std::vector<std::string> names;
  for (const auto& score : mean()) names.push_back(score.first);
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::pair(!name.starts_with("test_"), name);
  });
  std::string text = "fold";
  for (const std::string& name : names) text += ',' + name;
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    text += fmt::format("\n{}", fold + 1);
    for (const std::string& name : names) text += fmt::format(",{:.9g}", folds[fold].at(name));
  }
  return text + '\n';
}

CrossValidation cross_validate(std::int64_t folds,
                               const std::function<Fold(std::int64_t)>& prepare) {
  if (folds < 2) fail("cross_validate: expected 2 folds or more, got {}", folds);
  CrossValidation result;
  for (std::int64_t number = 0; number < folds; ++number) {
    Fold fold = prepare(number);
    if (!fold.data.test) fail("cross_validate: fold {} has no test rows", number);
    Scores scores = train(fold.model, fold.recipe, fold.data).scores;
    const auto add = [&](const std::string& name, std::optional<double> value) {
      if (value) scores.try_emplace(name, *value);
    };
    const auto scores_on = [&](const Dataset& rows) {
      return score(fold.model, model_info(fold.recipe, fold.data), rows,
                   rows_at_once(fold.recipe.fit));
    };
    const PredictionScores test = scores_on(*fold.data.test);
    for (const auto& [name, value] : by_name(test)) add("test_" + name, value);
    add("baseline_accuracy", test.baseline_accuracy);
    add("baseline_rmse", test.baseline_rmse);
    if (fold.data.validation) {
      for (const auto& [name, value] : by_name(scores_on(*fold.data.validation)))
        add("validation_" + name, value);
    }
    result.folds.push_back(std::move(scores));
  }
  return result;
}

}  // namespace reel
