// What the tabular network knows of its training rows before it learns.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "reel/data/training_data.h"

namespace reel {

class ColumnStatistics {
 public:
  /// From evenly spread training rows. The `embedded` inputs are one-hot, and the others are
  /// numbers.
  ColumnStatistics(const TrainingData& data, std::span<const InputSpan> embedded);

  /// The bins that there are, if a number gets no more than `each`.
  std::int64_t bins_with(std::int64_t each) const;
  /// The network's buffers, for so many bins in all.
  std::map<std::string, Tensor> buffers(std::int64_t bins) const;

 private:
  double relevance(const std::vector<std::int64_t>& categories) const;

  std::vector<std::int64_t> inputs_;
  std::vector<std::vector<float>> columns_;            // sorted, for each of inputs_
  std::vector<std::int64_t> distinct_;                 // likewise
  std::vector<std::vector<std::int64_t>> categories_;  // of each embedded column
  std::vector<std::int64_t> classes_;
  std::vector<std::vector<double>> targets_;  // of a regression
};

}  // namespace reel
