#include "reel/autograd/recompute.h"
#include "reel/core/thread_state.h"
#include "reel/kernels/tensors.h"
#include "reel/nn/layers.h"
#include "reel/nn/replayable.h"
#include "reel/nn/scope_path.h"

#include "store.h"

namespace reel::nn {
namespace {

// What a call may change: dropout's steps, and batch norm's statistics.
class BufferSnapshot {
 public:
  BufferSnapshot(const Store& store, std::string_view scope) {
    for (const auto& [kind, name, value] : store.buffers) {
      if (kind == BufferKind::constant || !scope_path::is_within(name, scope)) continue;
      copies_.emplace_back(*value, clone(*value));
    }
  }
  void restore() const {
    for (const auto& [buffer, kept] : copies_) copy(buffer, kept);
  }

 private:
  std::vector<std::pair<Tensor, Tensor>> copies_;
};

}  // namespace

Layer checkpointed(const Scope& scope, Layer block) {
  const std::string path = scope.store_->has_state_in(scope.path_) ? scope.path_ : "";
  const Layer wrapped = [store = scope.store_, path, block](const Var& x) {
    const auto again = [=, before = BufferSnapshot(*store, path), first_row = store->first_row,
                        training = store->is_training()](const Vars& inputs) {
      const BufferSnapshot now(*store, path);
      const ScopedValue same_rows(store->first_row, first_row);
      const ScopedValue same_mode(store->training, training);
      before.restore();
      Var y = block(inputs[0]);
      now.restore();
      return y;
    };
    return recompute([&](const Vars& inputs) { return block(inputs[0]); }, {x}, again);
  };
  return is_replayable(block) ? replayable(wrapped) : wrapped;
}

}  // namespace reel::nn
