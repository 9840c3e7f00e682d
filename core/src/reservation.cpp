#include <algorithm>

#include "pool.h"

namespace reel {

Reservation::Reservation(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {
  const std::scoped_lock lock(pool_->mutex_);
  pool_->reservations_.push_back(this);
  pool_->watcher_ = this;
  live_before_ = most_live_ = pool_->use_.live;
}

Reservation::~Reservation() {
  const std::scoped_lock lock(pool_->mutex_);
  if (pool_->watcher_ == this) pool_->watcher_ = nullptr;
  give_back();
  std::erase(pool_->reservations_, this);
  if (!pool_->reuse_) pool_->release_cached();
}

void Reservation::settle() {
  const std::scoped_lock lock(pool_->mutex_);
  pool_->watcher_ = nullptr;
  live_before_ = pool_->use_.live;  // with the step's result, which stays
  for (auto& [size, blocks] : pool_->cached_) {
    std::erase_if(blocks, [&, size = size](void* block) {
      if (!taken_.contains(block)) return false;
      blocks_.emplace_back(block, size);
      pool_->reserved_ += size;
      return true;
    });
  }
  taken_ = {};
  if (!pool_->reuse_) pool_->release_cached();
}

void Reservation::count_in_peak() const {
  const std::scoped_lock lock(pool_->mutex_);
  MemoryUse& use = pool_->use_;
  use.peak = std::max(use.peak, use.live + most_live_ - live_before_);
}

void Reservation::give_back() {
  for (const auto& [block, size] : blocks_) {
    pool_->cached_[size].push_back(block);
    pool_->reserved_ -= size;
    is_lost_ = true;
  }
  blocks_.clear();
}

}  // namespace reel
