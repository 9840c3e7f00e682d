#pragma once

#include <span>

namespace reel {

/// The processes that hold other rows of a batch.
class BatchPeers {
 public:
  /// Folds the values of some peers into those of others.
  using Merge = void (*)(std::span<double> values, std::span<const double> more);
  static void add(std::span<double> values, std::span<const double> more) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += more[i];
  }

  virtual ~BatchPeers() = default;

  /// Replaces `values` by all the peers', merged in a fixed order. Each peer must call it.
  virtual void combine(std::span<double> values, Merge merge) = 0;
};

}  // namespace reel
