#include "reel/data/loader.h"

#include <algorithm>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/data/batches.h"
#include "reel/data/seek.h"
#include "reel/kernels/profile_section.h"

#include "feed.h"

namespace reel {
namespace {

constexpr int most_workers = 1024;
constexpr int most_prefetch = 1024;
constexpr std::int64_t resident_bytes_without_limit = 1 << 30;

void check(const LoaderOptions& options) {
  if (options.batch_size < 1) {
    fail("Loader: the batch size must be at least 1, got {}", options.batch_size);
  }
  if (const auto [index, count] = options.shard;
      index < 0 || count < 0 || index >= std::max(count, 1)) {
    fail("Loader: there is no shard {} among {}; they are numbered from 0", index, count);
  }
  if (const int workers = options.workers.value_or(0); workers < 0 || workers > most_workers) {
    fail("Loader: workers must be from 0 to {}, got {}", most_workers, workers);
  }
  if (options.prefetch < 1 || options.prefetch > most_prefetch) {
    fail("Loader: prefetch must be from 1 to {}, got {}; workers = 0 turns it off", most_prefetch,
         options.prefetch);
  }
}

bool fits_on_device(const Dataset& data, const LoaderOptions& options) {
  const std::int64_t limit = Context::current().options().memory_limit;
  const std::int64_t room =
      options.resident_bytes.value_or(limit > 0 ? limit / 4 : resident_bytes_without_limit);
  return data.size() <= room / (row_bytes(data) + size_of(DType::int64));
}

std::unique_ptr<Feed> choose_feed(const Dataset& data, const LoaderOptions& options) {
  const Device device = options.device;
  if (std::unique_ptr<Dataset> packed = device.is_cuda() ? data.packed() : nullptr) {
    std::unique_ptr<Feed> feed = choose_feed(*packed, options);
    return make_expanding_feed(data, std::move(packed), std::move(feed));
  }
  if (data.in_memory()) {
    if (device.is_cpu()) return make_direct_feed(data, device);
    const bool reads_all_rows = options.shard.count == 1;
    if (reads_all_rows && fits_on_device(data, options)) return make_resident_feed(data, device);
  }
  if (options.workers == 0) return make_direct_feed(data, device);
  return make_prefetch_feed(data, options);
}

void check_batch(std::int64_t batch, std::int64_t batches) {
  if (batch < 0 || batch >= batches) fail("epoch: there is no batch {} among {}", batch, batches);
}

}  // namespace

std::int64_t Shard::first(std::int64_t rows) const {
  return count == 0 ? 0 : index * (rows / count) + std::min<std::int64_t>(index, rows % count);
}

std::int64_t Shard::size(std::int64_t rows) const {
  return count == 0 ? 0 : rows / count + (index < rows % count ? 1 : 0);
}

std::int64_t Epoch::size() const { return plan_->batching().batches(); }

Batch Epoch::operator[](std::int64_t batch) const {
  check_batch(batch, size());
  const ProfileSection section("data");
  return feed_->get(*plan_, batch);
}

bool seek_on_device(const Epoch& epoch, std::int64_t batch) {
  check_batch(batch, epoch.size());
  return epoch.feed_->seek(*epoch.plan_, batch);
}

std::vector<std::int64_t> Epoch::rows(std::int64_t batch) const {
  check_batch(batch, size());
  return plan_->rows_of(batch);
}

Epoch::Iterator Epoch::begin() const { return Iterator(*this); }

Epoch::Iterator::~Iterator() { epoch_.feed_->pause(); }

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : rows_(dataset.size()), options_(options) {
  check(options);
  if (dataset.in_memory()) options_.augment = false;
  feed_ = choose_feed(dataset, options_);
}

std::int64_t Loader::size() const { return Batching(rows_, options_).batches(); }

Epoch Loader::epoch(std::int64_t number, std::int64_t first_batch) const {
  if (number < 0) fail("Loader: epochs are numbered from 0, got {}", number);
  if (first_batch != size()) check_batch(first_batch, size());
  Epoch result;
  result.plan_ = std::make_shared<EpochPlan>(rows_, options_, number);
  result.feed_ = feed_;
  result.first_batch_ = first_batch;
  return result;
}

}  // namespace reel
