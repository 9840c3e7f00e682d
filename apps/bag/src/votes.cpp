#include "votes.h"

#include <algorithm>
#include <numeric>

#include "reel/core/context.h"
#include "reel/core/fail.h"

namespace reel::bagging {

void Votes::add(const Predictions& member) {
  std::vector<std::int64_t> all(voters_.size());
  std::iota(all.begin(), all.end(), 0);
  add(member, all);
}

void Votes::add(const Predictions& member, std::span<const std::int64_t> rows) {
  const std::int64_t width = member.values.size(1);
  if (width_ != 0 && width != width_) {
    fail("the members of an ensemble must agree in their outputs, got {} and {}", width_, width);
  }
  width_ = width;
  class_names_ = member.class_names;
  sums_.resize(voters_.size() * width);

  const bool casts_one_vote = voting_ == Voting::hard && !class_names_.empty();
  const double* answer = member.values.data<double>();
  for (const std::int64_t row : rows) {
    ++voters_[row];
    double* sum = &sums_[row * width];
    if (casts_one_vote) {
      sum[std::max_element(answer, answer + width) - answer] += 1;
    } else {
      std::transform(answer, answer + width, sum, sum, std::plus());
    }
    answer += width;
  }

  if (!member.labels.defined()) return;
  const std::vector<double> labels = member.labels.to_vector<double>();
  const std::size_t each = labels.size() / rows.size();
  labels_.resize(voters_.size() * each);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(&labels[i * each], each, &labels_[rows[i] * each]);
  }
}

Predictions Votes::mean() const {
  const std::int64_t rows = std::ssize(voters_) - std::ranges::count(voters_, 0);
  if (rows == 0) return {};
  const Context unlimited({.threads = 1});  // as in predict
  Predictions result{class_names_, Tensor::empty({rows, width_}, {DType::float64})};
  const std::size_t each = labels_.size() / voters_.size();
  std::vector<double> labels;
  auto* mean = result.values.data<double>();
  for (std::size_t row = 0; row < voters_.size(); ++row) {
    if (voters_[row] == 0) continue;
    for (std::int64_t i = 0; i < width_; ++i) {
      *mean++ = sums_[row * width_ + i] / double(voters_[row]);
    }
    for (std::size_t i = 0; i < each; ++i) labels.push_back(labels_[row * each + i]);
  }
  if (labels.empty()) return result;
  result.labels = class_names_.empty()
                      ? Tensor::from(labels, {rows, width_})
                      : Tensor::from(std::vector<std::int64_t>(labels.begin(), labels.end()));
  return result;
}

}  // namespace reel::bagging
