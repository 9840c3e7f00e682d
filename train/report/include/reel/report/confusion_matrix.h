#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

/// Counts how often the samples of each class are taken for each class.
class ConfusionMatrix {
 public:
  /// The classes are named by their numbers, from 0.
  explicit ConfusionMatrix(std::int64_t classes);
  explicit ConfusionMatrix(std::vector<std::string> class_names);

  /// Counts a batch, from any device. `labels` are class numbers [N]. `predictions` are the same,
  /// or scores [N, classes], of which the largest wins. After an error nothing has been counted.
  void add(const Tensor& predictions, const Tensor& labels);
  /// Adds to one cell.
  void add(std::int64_t label, std::int64_t prediction, std::int64_t count);

  /// The size of the matrix, one cell of it, and the sum of all cells.
  std::int64_t classes() const { return std::ssize(names_); }
  std::int64_t count(std::int64_t label, std::int64_t prediction) const;
  std::int64_t total() const { return total_; }
  /// The share of right predictions; NaN if there are no samples.
  double accuracy() const;

  /// Draws a PNG with a row for each true class, as plot() does.
  void plot(const std::filesystem::path& png, const std::string& title = "Confusion matrix") const;

 private:
  std::vector<std::string> names_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts_;  // by label, prediction
  std::int64_t total_ = 0;
};

}  // namespace reel
