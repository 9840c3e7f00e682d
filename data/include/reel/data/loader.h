#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

struct LoaderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Where batches arrive. On a dry-run device no data is read.
  Device device = {};
  /// Joins a last batch of exactly one row to the batch before it, unless batch_size is 1. Batch
  /// norm cannot train on one value per channel.
  bool merge_single_last_row = false;
};

/// One pass through a data set: batches, each made when it is asked for. Cheap to copy.
class Epoch {
 public:
  class Iterator;

  /// The number of batches.
  std::int64_t size() const { return size_; }
  Batch operator[](std::int64_t batch) const;
  /// Which rows of the data set make up a batch.
  std::vector<std::int64_t> rows(std::int64_t batch) const;

  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

 private:
  friend class Loader;
  Epoch() = default;

  const Dataset* dataset_ = nullptr;
  LoaderOptions options_;
  std::int64_t size_ = 0;
  std::shared_ptr<const std::vector<std::int64_t>> order_;  // null without shuffling
};

class Epoch::Iterator {
 public:
  explicit Iterator(Epoch epoch) : epoch_(std::move(epoch)) {}

  Batch operator*() const { return epoch_[batch_]; }
  void operator++() { ++batch_; }
  bool operator==(std::default_sentinel_t) const { return batch_ == epoch_.size(); }

 private:
  Epoch epoch_;
  std::int64_t batch_ = 0;
};

/// Cuts a data set, which must outlive it, into batches; the last may be short. Each loop
/// `for (auto [x, y] : loader)` runs the next epoch, from number 0 on.
class Loader {
 public:
  explicit Loader(const Dataset& dataset, LoaderOptions options = {});
  explicit Loader(const Dataset&& dataset, LoaderOptions options = {}) = delete;

  /// The number of batches in an epoch.
  std::int64_t size() const;
  /// Its order depends on the seed and the number alone, so a run can resume anywhere.
  Epoch epoch(std::int64_t number) const;

  Epoch::Iterator begin() { return epoch(next_epoch_++).begin(); }
  static std::default_sentinel_t end() { return {}; }

 private:
  const Dataset* dataset_;
  LoaderOptions options_;
  std::int64_t next_epoch_ = 0;
};

}  // namespace reel
