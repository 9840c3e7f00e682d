#include "reel/nn/decoding.h"

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/thread_state.h"
#include "reel/nn/mode_guard.h"

#include "store.h"

namespace reel::nn {

Var Decoding::next(const Var& x) {
  if (x.dim() < 2 || x.size(1) == 0) {
    fail("Decoding: expected [N, L, ...] with a position or more, got {}", to_string(x.shape()));
  }
  const ModeGuard evaluation(*model_, false);
  const NoGrad no_grad;
  const ScopedValue within(store_of(*model_)->decoding, this);
  calls_ = 0;
  Var last = select(model_->logits(x), 1, -1);
  position_ += x.size(1);
  return last;
}

std::vector<Tensor>& Decoding::kept() {
  if (calls_ == kept_.size()) kept_.emplace_back();
  return kept_[calls_++];
}

}  // namespace reel::nn
