#pragma once

#include <functional>

#include "reel/autograd/batch_peers.h"
#include "reel/autograd/tape.h"

namespace reel {

/// While one lives, the ops of its thread are given a part of a batch: a micro-batch, or one rank's
/// rows. The whole's loss is the sum of the parts' losses, each times its share.
class WholeBatch {
 public:
  /// The total weight of some targets, as one float64.
  using Weigh = std::function<Tensor(const Tensor& target)>;

  WholeBatch();
  virtual ~WholeBatch();
  WholeBatch(const WholeBatch&) = delete;
  WholeBatch& operator=(const WholeBatch&) = delete;

  /// Null outside any.
  static WholeBatch* current();
  /// 1 outside any.
  static double current_share() { return current() == nullptr ? 1 : current()->share; }

  /// What a weighted mean divides the part's sum by, in place of weigh(target): the whole's weight,
  /// times the share.
  virtual Tensor divisor(const Tensor& target, const Weigh& weigh) = 0;

  /// Adds the part's share of the gradient of `loss`.
  void backward(Tape& tape, const Var& loss, BackwardListener* listener = nullptr) const;

  /// The part's rows over the whole's.
  double share = 0;
  /// If set, batch norm takes its statistics over their rows too. They outlive the backward pass.
  BatchPeers* peers = nullptr;

 private:
  WholeBatch* outer_;
};

}  // namespace reel
