#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reel/data/loader.h"

#include "shuffle.h"

namespace reel {

/// How the places of an epoch, one for each row, are cut into batches.
class Batching {
 public:
  Batching(std::int64_t rows, const LoaderOptions& options);

  std::int64_t batches() const { return batches_; }

  // These are of the loader's own shard.
  std::int64_t begin(std::int64_t batch) const {
    return batch * batch_size_ + shard_.first(whole(batch));
  }
  std::int64_t end(std::int64_t batch) const { return begin(batch) + shard_.size(whole(batch)); }
  /// The rows of the largest batch.
  std::int64_t largest() const;

 private:
  std::int64_t whole(std::int64_t batch) const {
    return batch + 1 == batches_ ? rows_ - batch * batch_size_ : batch_size_;
  }

  std::int64_t rows_, batch_size_, batches_;
  Shard shard_;
};

/// All that decides the contents of an epoch's batches.
class EpochPlan {
 public:
  EpochPlan(std::int64_t rows, const LoaderOptions& options, std::int64_t number);

  std::int64_t number() const { return number_; }
  const Batching& batching() const { return batching_; }

  /// The rows at these places.
  std::vector<std::int64_t> rows(std::int64_t begin, std::int64_t end) const;
  std::vector<std::int64_t> rows_of(std::int64_t batch) const {
    return rows(batching_.begin(batch), batching_.end(batch));
  }
  /// One for each row; none without augmentation.
  std::vector<RandomStream> streams(std::span<const std::int64_t> rows) const;

 private:
  std::int64_t number_;
  Batching batching_;
  std::optional<Shuffle> shuffle_;
  std::optional<RandomStream> augmentation_;
};

}  // namespace reel
