// How good predictions are, with scikit-learn's definitions.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/parse_number.h"
#include "reel/data/subset.h"
#include "reel/io/csv_text.h"
#include "reel/train/predict.h"

#include "prediction_rows.h"

namespace reel {
namespace {

// The chance that a row of class 1 gets a higher probability than one of class 0; a tie is half.
std::optional<double> area_under_roc(const Tensor& probabilities,
                                     const std::vector<std::int64_t>& labels) {
  std::vector<double> negatives;
  std::vector<double> positives;
  for (std::int64_t row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] != 0 && labels[row] != 1) continue;
    (labels[row] == 0 ? negatives : positives).push_back(row_of(probabilities, row)[1]);
  }
  if (negatives.empty() || positives.empty()) return {};
  std::ranges::sort(negatives);
  double wins = 0;
  for (const double positive : positives) {
    const auto ties = std::ranges::equal_range(negatives, positive);
    wins += double(ties.begin() - negatives.begin()) + double(ties.size()) / 2;
  }
  return wins / double(negatives.size()) / double(positives.size());
}

// All that the scores of more than two classes need.
struct Choices {
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts;  // by label, chosen class

  void add(const Predictions& predictions) {
    if (predictions.class_names.empty() || !predictions.labels.defined()) return;
    for (std::int64_t row = 0;
         const std::int64_t label : predictions.labels.to_vector<std::int64_t>()) {
      ++counts[{label, most_probable(row_of(predictions.values, row++))}];
    }
  }
};

PredictionScores score_classes(const Choices& choices, std::int64_t known) {
  struct Counts {
    double labelled = 0, chosen = 0, right = 0;
  };
  PredictionScores scores;
  std::vector<Counts> classes(known + 1);  // the last is for those that the model does not know
  for (const auto& [cell, count] : choices.counts) {
    const auto [label, chosen] = cell;
    if (label < 0) continue;
    scores.labelled_rows += count;
    classes[std::min(label, known)].labelled += double(count);
    classes[chosen].chosen += double(count);
    if (chosen == label) classes[chosen].right += double(count);
  }
  if (scores.labelled_rows == 0) return scores;
  const auto share = [](double part, double whole) {
    return whole > 0 ? std::optional(part / whole) : std::nullopt;
  };
  for (const auto [labelled, chosen, right] : std::span(classes).first(known)) {
    scores.classes.push_back({std::llround(labelled), share(right, chosen), share(right, labelled),
                              share(2 * right, labelled + chosen)});
  }

  double right = 0;
  double recalls = 0;
  double present = 0;
  double f1s = 0;
  double met = 0;
  for (const Counts& counts : classes) {
    if (counts.labelled + counts.chosen == 0) continue;
    right += counts.right;
    f1s += 2 * counts.right / (counts.labelled + counts.chosen);
    ++met;
    if (counts.labelled == 0) continue;
    recalls += counts.right / counts.labelled;
    ++present;
  }
  const auto rows = static_cast<double>(scores.labelled_rows);
  scores.accuracy = right / rows;
  scores.balanced_accuracy = recalls / present;
  scores.f1 = f1s / met;
  scores.baseline_accuracy = std::ranges::max(classes, {}, &Counts::labelled).labelled / rows;
  return scores;
}

PredictionScores score_regression(const Predictions& predictions) {
  PredictionScores scores;
  const std::int64_t width = predictions.values.size(1);
  std::vector<std::int64_t> rows;
  std::vector<double> means(width);
  for (std::int64_t row = 0; row < predictions.values.size(0); ++row) {
    const Row labels = row_of(predictions.labels, row);
    if (std::ranges::any_of(labels, [](double label) { return std::isnan(label); })) continue;
    rows.push_back(row);
    std::ranges::transform(means, labels, means.begin(), std::plus());
  }
  scores.labelled_rows = std::ssize(rows);
  if (rows.empty()) return scores;
  for (double& mean : means) mean /= double(rows.size());

  double squared = 0;
  double absolute = 0;
  double spread = 0;
  for (const std::int64_t row : rows) {
    const Row labels = row_of(predictions.labels, row);
    const Row values = row_of(predictions.values, row);
    for (std::int64_t i = 0; i < width; ++i) {
      squared += std::pow(values[i] - labels[i], 2);
      absolute += std::abs(values[i] - labels[i]);
      spread += std::pow(labels[i] - means[i], 2);
    }
  }
  const auto count = static_cast<double>(scores.labelled_rows * width);
  scores.rmse = std::sqrt(squared / count);
  scores.mae = absolute / count;
  scores.baseline_rmse = std::sqrt(spread / count);
  if (spread > 0) scores.r2 = 1 - squared / spread;
  return scores;
}

void predict_in_parts(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                      std::int64_t batch_size,
                      const std::function<void(const Predictions&)>& take) {
  if (batch_size < 1) fail("predict: batch_size must be 1 or more, got {}", batch_size);
  constexpr std::int64_t most_probabilities = 1 << 20;
  const std::int64_t each =
      std::max<std::int64_t>(std::ssize(info.class_names), 1) * rows_of_sample(info);
  const std::int64_t step = batch_size * (1 + most_probabilities / each / batch_size);
  for (std::int64_t first = 0; first < rows.size(); first += step) {
    std::vector<std::int64_t> part(std::min(step, rows.size() - first));
    std::iota(part.begin(), part.end(), first);
    take(predict(model, info, Subset(rows, part), batch_size));
  }
}

Choices choices_of(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                   std::int64_t batch_size) {
  Choices choices;
  predict_in_parts(model, info, rows, batch_size,
                   [&](const Predictions& part) { choices.add(part); });
  return choices;
}

ConfusionMatrix confusion_of(const Choices& choices, const std::vector<std::string>& names) {
  if (choices.counts.empty()) fail("confusion_matrix: it needs classes, and rows with labels");
  ConfusionMatrix matrix(names);
  for (const auto& [cell, count] : choices.counts) {
    if (cell.first >= 0 && cell.first < matrix.classes())
      matrix.add(cell.first, cell.second, count);
  }
  return matrix;
}

}  // namespace

PredictionScores score(const Predictions& predictions) {
  if (!predictions.labels.defined()) return {};
  if (predictions.class_names.empty()) return score_regression(predictions);
  Choices choices;
  choices.add(predictions);
  PredictionScores scores = score_classes(choices, predictions.values.size(1));
  if (predictions.values.size(1) == 2)
    scores.auc = area_under_roc(predictions.values, predictions.labels.to_vector<std::int64_t>());
  return scores;
}

PredictionScores score(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                       std::int64_t batch_size) {
  const std::int64_t classes = std::ssize(info.class_names);
  const bool has_masks = info.preprocessing.contains(masks_key);
  if (classes <= 2 && !has_masks) return score(predict(model, info, rows, batch_size));
  PredictionScores scores = score_classes(choices_of(model, info, rows, batch_size), classes);
  if (!has_masks || scores.labelled_rows == 0) return scores;
  std::vector<double> overlaps;
  for (const ClassScores& each : scores.classes) {
    if (each.f1) overlaps.push_back(*each.f1 / (2 - *each.f1));
  }
  scores.iou = std::reduce(overlaps.begin(), overlaps.end()) / double(overlaps.size());
  return scores;
}

Tensor predict_masks(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                     std::int64_t batch_size) {
  if (!info.preprocessing.contains(masks_key))
    fail("predict_masks: the model is not for segmentation");
  std::vector<std::int32_t> values;
  for (std::int32_t place = 0; const std::string& name : info.class_names) {
    values.push_back(parse_number<std::int32_t>(name).value_or(place));
    ++place;
  }
  std::vector<std::int32_t> masks;
  predict_in_parts(model, info, rows, batch_size, [&](const Predictions& part) {
    for (std::int64_t row = 0; row < part.values.size(0); ++row) {
      masks.push_back(values[most_probable(row_of(part.values, row))]);
    }
  });
  const Context unlimited({.threads = 1});
  return Tensor::from(masks, {rows.size(), info.description.input[1], -1});
}

std::vector<std::pair<std::string, std::optional<double>>> by_name(const PredictionScores& scores) {
  return {{"accuracy", scores.accuracy},
          {"balanced_accuracy", scores.balanced_accuracy},
          {"f1", scores.f1},
          {"auc", scores.auc},
          {"iou", scores.iou},
          {"rmse", scores.rmse},
          {"mae", scores.mae},
          {"r2", scores.r2}};
}

std::string classes_csv(const PredictionScores& scores,
                        const std::vector<std::string>& class_names) {
  const auto cell = [](std::optional<double> value) {
    return value ? fmt::format("{:.6g}", *value) : "";
  };
  std::string csv = "class,rows,precision,recall,f1\n";
  for (std::size_t i = 0; i < scores.classes.size(); ++i) {
    const auto& [rows, precision, recall, f1] = scores.classes[i];
    csv += fmt::format("{},{},{},{},{}\n", csv_text(class_names.at(i)), rows, cell(precision),
                       cell(recall), cell(f1));
  }
  return csv;
}

ConfusionMatrix confusion_matrix(const Predictions& predictions) {
  Choices choices;
  choices.add(predictions);
  return confusion_of(choices, predictions.class_names);
}

ConfusionMatrix confusion_matrix(const nn::Model& model, const ModelInfo& info, const Dataset& rows,
                                 std::int64_t batch_size) {
  return confusion_of(
      info.class_names.empty() ? Choices() : choices_of(model, info, rows, batch_size),
      info.class_names);
}

}  // namespace reel
