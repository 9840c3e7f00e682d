#include "epoch_plan.h"

#include <algorithm>

namespace reel {

Batching::Batching(std::int64_t rows, const LoaderOptions& options)
    : rows_(rows),
      batch_size_(options.batch_size),
      batches_(rows / batch_size_),
      shard_(options.shard) {
  const std::int64_t left = rows % batch_size_;
  const bool merged = options.merge_single_last_row && left == 1 && batches_ > 0;
  if (left > 0 && !merged) ++batches_;
}

std::int64_t Batching::largest() const {
  return batches_ == 0 ? 0 : shard_.size(std::max(whole(0), whole(batches_ - 1)));
}

EpochPlan::EpochPlan(std::int64_t rows, const LoaderOptions& options, std::int64_t number)
    : number_(number), batching_(rows, options) {
  const RandomStream seed(options.seed);
  if (options.shuffle) shuffle_.emplace(rows, seed / "shuffle" / number);
  if (options.augment) augmentation_ = seed / "augment" / number;
}

std::vector<std::int64_t> EpochPlan::rows(std::int64_t begin, std::int64_t end) const {
  std::vector<std::int64_t> numbers(end - begin);
  for (std::int64_t i = begin; i < end; ++i) numbers[i - begin] = shuffle_ ? (*shuffle_)[i] : i;
  return numbers;
}

std::vector<RandomStream> EpochPlan::streams(std::span<const std::int64_t> rows) const {
  std::vector<RandomStream> result;
  if (!augmentation_) return result;
  result.reserve(rows.size());
  for (const std::int64_t row : rows) result.push_back(*augmentation_ / row);
  return result;
}

}  // namespace reel
