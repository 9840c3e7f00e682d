#include <algorithm>
#include <cmath>
#include <functional>

#include "reel/core/fail.h"
#include "reel/io/text.h"
#include "reel/report/plot.h"
#include "reel/train/predict.h"

#include "prediction_rows.h"

namespace reel {
namespace {

// The rows that are taken for a class, rightly and wrongly, at one threshold after another.
struct Threshold {
  double hits = 0, false_alarms = 0;
};

std::vector<Threshold> thresholds_of(const Predictions& predictions, std::int64_t wanted) {
  std::vector<std::pair<double, bool>> rows;
  for (std::int64_t row = 0;
       const std::int64_t label : predictions.labels.to_vector<std::int64_t>()) {
    const double probability = row_of(predictions.values, row++)[wanted];
    if (label >= 0) rows.emplace_back(probability, label == wanted);
  }
  std::ranges::sort(rows, std::greater());
  std::vector<Threshold> thresholds(1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i].first != rows[i - 1].first) thresholds.push_back(thresholds.back());
    ++(rows[i].second ? thresholds.back().hits : thresholds.back().false_alarms);
  }
  return thresholds;
}

// Passes over a point that the plot could not tell from the last.
void extend(Curve& curve, double x, double y) {
  if (!curve.x.empty() && std::abs(x - curve.x.back()) + std::abs(y - curve.y.back()) < 1e-3)
    return;
  curve.x.push_back(x);
  curve.y.push_back(y);
}

// `trace` draws one class's curve, and returns its area. A class needs rows on both sides.
std::vector<Curve> class_curves(
    const Predictions& predictions, std::string_view area_name,
    const std::function<double(const std::vector<Threshold>&, Curve&)>& trace) {
  const std::int64_t classes = std::ssize(predictions.class_names);
  if (classes < 2 || classes > most_curves || !predictions.labels.defined()) {
    fail("such a curve needs 2 to {} classes, and rows with labels", most_curves);
  }
  std::vector<Curve> curves;
  for (std::int64_t wanted = classes == 2 ? 1 : 0; wanted < classes; ++wanted) {
    const std::vector<Threshold> thresholds = thresholds_of(predictions, wanted);
    if (thresholds.back().hits == 0 || thresholds.back().false_alarms == 0) continue;
    Curve& curve = curves.emplace_back();
    const double area = trace(thresholds, curve);
    curve.name = fmt::format("{}: {} {:.3f}", abridged(predictions.class_names[wanted], 20),
                             area_name, area);
  }
  return curves;
}

}  // namespace

void plot_roc(const std::filesystem::path& png, const Predictions& predictions) {
  std::vector<Curve> curves =
      class_curves(predictions, "AUC", [](const std::vector<Threshold>& all, Curve& curve) {
        const auto [positives, negatives] = all.back();
        double area = 0;
        for (Threshold last; const Threshold now : all) {
          extend(curve, now.false_alarms / negatives, now.hits / positives);
          area += (now.false_alarms - last.false_alarms) * (now.hits + last.hits) / 2;
          last = now;
        }
        return area / positives / negatives;
      });
  curves.push_back({.name = "chance", .x = {0, 1}, .y = {0, 1}, .faint = true});
  plot(png, curves,
       {.title = "ROC",
        .x_label = "false positive rate",
        .y_label = "true positive rate",
        .equal_axes = true});
}

void plot_precision_recall(const std::filesystem::path& png, const Predictions& predictions) {
  double share = 0;
  std::vector<Curve> curves =
      class_curves(predictions, "AP", [&](const std::vector<Threshold>& all, Curve& curve) {
        const auto [positives, negatives] = all.back();
        share = positives / (positives + negatives);
        double average = 0;
        for (std::size_t i = 1; i < all.size(); ++i) {
          const double precision = all[i].hits / (all[i].hits + all[i].false_alarms);
          extend(curve, all[i - 1].hits / positives, precision);
          extend(curve, all[i].hits / positives, precision);
          average += (all[i].hits - all[i - 1].hits) / positives * precision;
        }
        return average;
      });
  if (curves.size() == 1)
    curves.push_back({.name = "chance", .x = {0, 1}, .y = {share, share}, .faint = true});
  plot(png, curves,
       {.title = "Precision and recall",
        .x_label = "recall",
        .y_label = "precision",
        .y_min = 0,
        .y_max = 1.02});
}

void plot_predicted(const std::filesystem::path& png, const Predictions& predictions) {
  if (!predictions.class_names.empty() || !predictions.labels.defined()) {
    fail("plot_predicted: it needs a regression, and rows with targets");
  }
  constexpr std::int64_t most_points = 3000;
  const std::int64_t count = predictions.values.numel();
  Curve points{.style = Curve::Style::points};
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::int64_t i = 0; i < std::min(count, most_points); ++i) {
    const std::int64_t at = count <= most_points ? i : i * count / most_points;
    const double target = predictions.labels.data<double>()[at];
    points.x.push_back(target);
    points.y.push_back(predictions.values.data<double>()[at]);
    low = std::fmin(low, target);
    high = std::fmax(high, target);
  }
  const PredictionScores scores = score(predictions);
  plot(png, {points, {.x = {low, high}, .y = {low, high}, .style = Curve::Style::dashes}},
       {.title = fmt::format("RMSE {:.4g}{} on {}", scores.rmse.value_or(NAN),
                             scores.r2 ? fmt::format(", R² {:.3f}", *scores.r2) : "",
                             count_of(scores.labelled_rows, "row")),
        .x_label = "true",
        .y_label = "predicted",
        .equal_axes = true});
}

}  // namespace reel
