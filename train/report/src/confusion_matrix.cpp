#include "reel/report/confusion_matrix.h"

#include <algorithm>
#include <cmath>

#include "reel/core/fail.h"

namespace reel {
namespace {

constexpr std::int64_t most_classes = 1 << 24;

void check_classes(std::int64_t classes) {
  if (classes < 1 || classes > most_classes) {
    fail("ConfusionMatrix: expected from 1 to {} classes, got {}", most_classes, classes);
  }
}

std::vector<std::int64_t> class_numbers(std::string_view what, const Tensor& tensor,
                                        std::int64_t classes) {
  std::vector<std::int64_t> numbers;
  for (const double value : tensor.to_vector<double>()) {
    if (value != std::floor(value) || value < 0 || value >= static_cast<double>(classes)) {
      fail("ConfusionMatrix: expected {} from 0 to {}, got {} in row {}", what, classes - 1, value,
           numbers.size());
    }
    numbers.push_back(static_cast<std::int64_t>(value));
  }
  return numbers;
}

// As in argmax, the first of equals wins, and NaN is the largest.
std::vector<std::int64_t> best_classes(const Tensor& scores) {
  const auto less = [](double a, double b) { return !std::isnan(a) && (a < b || std::isnan(b)); };
  const std::vector<double> values = scores.to_vector<double>();
  std::vector<std::int64_t> best;
  for (auto row = values.begin(); row != values.end(); row += scores.size(1)) {
    best.push_back(std::max_element(row, row + scores.size(1), less) - row);
  }
  return best;
}

}  // namespace

ConfusionMatrix::ConfusionMatrix(std::int64_t classes) {
  check_classes(classes);
  for (std::int64_t number = 0; number < classes; ++number) {
    names_.push_back(std::to_string(number));
  }
}

ConfusionMatrix::ConfusionMatrix(std::vector<std::string> class_names)
    : names_(std::move(class_names)) {
  check_classes(classes());
}

void ConfusionMatrix::add(std::int64_t label, std::int64_t prediction, std::int64_t count) {
  if (std::min({label, prediction, count}) < 0 || std::max(label, prediction) >= classes()) {
    fail("ConfusionMatrix: cannot add {} to cell {}, {} of {} classes", count, label, prediction,
         classes());
  }
  counts_[{label, prediction}] += count;
  total_ += count;
}

void ConfusionMatrix::add(const Tensor& predictions, const Tensor& labels) {
  if (!predictions.defined() || !labels.defined()) fail("ConfusionMatrix: a tensor is undefined");
  if (labels.dim() != 1 || (predictions.shape() != labels.shape() &&
                            predictions.shape() != Shape{labels.size(0), classes()})) {
    fail("ConfusionMatrix: expected predictions [N] or [N, {}] and labels [N], got {} and {}",
         classes(), to_string(predictions.shape()), to_string(labels.shape()));
  }
  const auto truth = class_numbers("labels", labels, classes());
  const auto guesses = predictions.dim() == 2
                           ? best_classes(predictions)
                           : class_numbers("predictions", predictions, classes());
  for (std::size_t row = 0; row < truth.size(); ++row) ++counts_[{truth[row], guesses[row]}];
  total_ += std::ssize(truth);
}

std::int64_t ConfusionMatrix::count(std::int64_t label, std::int64_t prediction) const {
  if (std::min(label, prediction) < 0 || std::max(label, prediction) >= classes()) {
    fail("ConfusionMatrix: expected classes from 0 to {}, got {} and {}", classes() - 1, label,
         prediction);
  }
  const auto found = counts_.find({label, prediction});
  return found == counts_.end() ? 0 : found->second;
}

double ConfusionMatrix::accuracy() const {
  if (total_ == 0) return std::nan("");
  std::int64_t right = 0;
  for (const auto& [cell, count] : counts_) right += cell.first == cell.second ? count : 0;
  return static_cast<double>(right) / static_cast<double>(total_);
}

}  // namespace reel
