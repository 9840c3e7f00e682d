#include "reel/data/loader.h"

#include "reel/core/fail.h"
#include "reel/core/random.h"

namespace reel {

std::vector<std::int64_t> Epoch::rows(std::int64_t batch) const {
  if (batch < 0 || batch >= size_) fail("epoch: there is no batch {} among {}", batch, size_);
  const std::int64_t begin = batch * options_.batch_size;
  const std::int64_t end = batch + 1 == size_ ? dataset_->size() : begin + options_.batch_size;
  std::vector<std::int64_t> numbers(end - begin);
  for (std::int64_t i = begin; i < end; ++i) numbers[i - begin] = order_ ? (*order_)[i] : i;
  return numbers;
}

Batch Epoch::operator[](std::int64_t batch) const {
  const std::vector<std::int64_t> numbers = rows(batch);
  const Device device = options_.device;
  if (device.is_dry_run()) return dataset_->empty_batch(std::ssize(numbers), device);
  const Batch host = dataset_->batch(numbers);
  return {host.x.to(device), host.y.to(device)};
}

Epoch::Iterator Epoch::begin() const { return Iterator(*this); }

Loader::Loader(const Dataset& dataset, LoaderOptions options)
    : dataset_(&dataset), options_(options) {
  if (options.batch_size < 1) {
    fail("Loader: the batch size must be at least 1, got {}", options.batch_size);
  }
}

std::int64_t Loader::size() const {
  const std::int64_t whole = dataset_->size() / options_.batch_size;
  const std::int64_t left = dataset_->size() % options_.batch_size;
  const bool merged = options_.merge_single_last_row && left == 1 && whole > 0;
  return left == 0 || merged ? whole : whole + 1;
}

Epoch Loader::epoch(std::int64_t number) const {
  if (number < 0) fail("Loader: epochs are numbered from 0, got {}", number);
  Epoch result;
  result.dataset_ = dataset_;
  result.options_ = options_;
  result.size_ = size();
  if (options_.shuffle) {
    RandomSequence random(RandomStream(options_.seed) / "shuffle" / number);
    result.order_ =
        std::make_shared<std::vector<std::int64_t>>(random.permutation(dataset_->size()));
  }
  return result;
}

}  // namespace reel
