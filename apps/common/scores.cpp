#include "common/scores.h"

#include <cmath>

#include <fmt/format.h>

#include "reel/io/atomic_file.h"
#include "reel/io/text.h"

namespace reel::apps {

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

void report_classes(Run& run, const PredictionScores& scores, const std::vector<std::string>& names,
                    const std::string& prefix) {
  if (scores.classes.empty()) return;
  const auto cell = [](std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : "-";
  };
  std::vector<double> precisions;
  std::vector<double> recalls;
  std::string table =
      fmt::format("{:<24}{:>8}{:>11}{:>8}{:>8}\n", "class", "rows", "precision", "recall", "F1");
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto& [rows, precision, recall, f1] = scores.classes[i];
    precisions.push_back(precision.value_or(NAN));
    recalls.push_back(recall.value_or(NAN));
    table += fmt::format("{:<24}{:>8}{:>11}{:>8}{:>8}\n", abridged(names[i], 23), rows,
                         cell(precision), cell(recall), cell(f1));
  }
  if (names.size() <= 30) run.say(table);
  run.report(prefix + "precisions", precisions);
  run.report(prefix + "recalls", recalls);
}

void save_classes(const Run& run, const PredictionScores& scores,
                  const std::vector<std::string>& names) {
  if (!scores.classes.empty()) write_file(run.folder() / "classes.csv", classes_csv(scores, names));
}

void draw_scores(Run& run, const Predictions& predictions) {
  using Path = std::filesystem::path;
  const PredictionScores scores = score(predictions);
  if (scores.rmse)
    run.draw("predicted.png", [&](const Path& png) { plot_predicted(png, predictions); });
  if (scores.baseline_accuracy.value_or(1) == 1 || std::ssize(scores.classes) > most_curves) return;
  run.draw("roc.png", [&](const Path& png) { plot_roc(png, predictions); });
  run.draw("precision_recall.png",
           [&](const Path& png) { plot_precision_recall(png, predictions); });
}

}  // namespace reel::apps
