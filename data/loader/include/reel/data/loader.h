#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

#include "reel/data/dataset.h"

namespace reel {

/// One of `count` runs of rows into which a batch is cut. Their lengths differ by one at most, and
/// the longer ones come first. With a count of 0 it has no rows.
struct Shard {
  int index = 0;
  int count = 1;

  /// Where it starts in a batch of `rows`, and how many of them it has.
  std::int64_t first(std::int64_t rows) const;
  std::int64_t size(std::int64_t rows) const;
};

/// Which batches a Loader makes, and how.
struct LoaderOptions {
  std::int64_t batch_size = 1;
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Where batches arrive. A dry-run device reads no data, and takes the memory of the real one.
  Device device = {};
  /// Joins a last batch of exactly one row to the batch before it, unless batch_size is 1. Batch
  /// norm cannot train on one value per channel.
  bool merge_single_last_row = false;
  /// For training: the data set augments each row, from a stream keyed by seed, epoch and row.
  bool augment = false;
  /// The part of each batch that is read and given, which may be empty. See DataParallel.
  Shard shard = {};

  // The rest changes speed and memory, never a batch.

  /// Threads that make batches ahead; with 0, each is made when it is asked for. The default is the
  /// context's thread count, and leaves them asleep while batches are too cheap to hand over.
  std::optional<int> workers = {};
  /// How many batches they are ahead.
  int prefetch = 2;
  /// Data in memory stays on a GPU if it takes no more than this there. The default is a quarter of
  /// the context's memory limit (so a dry run needs the same limit), or 1 GiB without one.
  std::optional<std::int64_t> resident_bytes = {};
};

class EpochPlan;
class Feed;

/// One pass through a data set. Cheap to copy.
class Epoch {
 public:
  class Iterator;

  /// The number of batches, those before the first of a resumed epoch included.
  std::int64_t size() const;
  /// Any batch, in any order; the workers go on to those after it. What a worker throws comes out
  /// here, with the batch that it belongs to.
  Batch operator[](std::int64_t batch) const;
  /// Which rows of the data set make up a batch.
  std::vector<std::int64_t> rows(std::int64_t batch) const;

  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

 private:
  friend class Loader;
  friend bool seek_on_device(const Epoch& epoch, std::int64_t batch);
  Epoch() = default;

  std::shared_ptr<const EpochPlan> plan_;
  std::shared_ptr<Feed> feed_;
  std::int64_t first_batch_ = 0;
};

/// What a range-based loop over an epoch needs.
class Epoch::Iterator {
 public:
  explicit Iterator(const Epoch& epoch) : epoch_(epoch), batch_(epoch.first_batch_) {}
  /// Stops the workers, so a loop may be left at any point.
  ~Iterator();
  Iterator(const Iterator&) = default;
  Iterator& operator=(const Iterator&) = default;

  Batch operator*() const { return epoch_[batch_]; }
  void operator++() { ++batch_; }
  bool operator==(std::default_sentinel_t) const { return batch_ == epoch_.size(); }

 private:
  Epoch epoch_;
  std::int64_t batch_;
};

/// Cuts a data set, which must outlive it and keep its size, into batches; the last may be short.
/// Each loop `for (auto [x, y] : loader)` runs the next epoch, from number 0 on.  It takes its
/// buffers from the context's pool when it is made, and holds that much as long as it or one of its
/// epochs lives. It is for the thread and the context that made it.
/// PyTorch: torch.utils.data.DataLoader
class Loader {
 public:
  explicit Loader(const Dataset& dataset, LoaderOptions options = {});
  explicit Loader(const Dataset&& dataset, LoaderOptions options = {}) = delete;

  /// The number of batches in an epoch.
  std::int64_t size() const;
  /// Its order depends on the seed and the number alone, so a run can resume anywhere: a loop over
  /// it starts at `first_batch`.
  Epoch epoch(std::int64_t number, std::int64_t first_batch = 0) const;

  Epoch::Iterator begin() { return epoch(next_epoch_++).begin(); }
  static std::default_sentinel_t end() { return {}; }

 private:
  std::int64_t rows_;
  LoaderOptions options_;
  std::shared_ptr<Feed> feed_;
  std::int64_t next_epoch_ = 0;
};

}  // namespace reel
