#pragma once

#include <span>
#include <utility>

namespace reel {

/// The processes that hold the other rows of a batch. While one lives, batch norm on its thread
/// takes statistics over all the rows. It must outlive the backward pass.
class BatchPeers {
 public:
  /// Folds the values of some peers into those of others.
  using Merge = void (*)(std::span<double> values, std::span<const double> more);

  BatchPeers() : outer_(std::exchange(current_, this)) {}
  virtual ~BatchPeers() { current_ = outer_; }
  BatchPeers(const BatchPeers&) = delete;
  BatchPeers& operator=(const BatchPeers&) = delete;

  /// Null if the thread has the whole batch.
  static BatchPeers* current() { return current_; }

  /// Replaces `values` by all the peers', merged in a fixed order. Each peer must call it.
  virtual void combine(std::span<double> values, Merge merge) = 0;

 private:
  static inline constinit thread_local BatchPeers* current_ = nullptr;
  BatchPeers* outer_;
};

}  // namespace reel
