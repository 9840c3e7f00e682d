#include "reel/train/replay.h"

#include <optional>
#include <utility>

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/timeline.h"

#include "fit/replay_support.h"

namespace reel {
namespace {

// What two batches must share for one graph to serve both.
struct Form {
  struct Part {
    Shape shape;
    Strides strides;
    DType dtype;
    Device device;
    bool defined;

    explicit Part(const Tensor& tensor)
        : shape(tensor.shape()),
          strides(tensor.strides()),
          dtype(tensor.dtype()),
          device(tensor.device()),
          defined(tensor.defined()) {}
    bool operator==(const Part&) const = default;
  };

  explicit Form(const Batch& batch) : x(batch.x), y(batch.y) {}
  bool operator==(const Form&) const = default;

  Part x, y;
};

void copy_tensor(Tensor& kept, const Tensor& tensor) {
  if (!tensor.defined()) return;
  if (!kept.defined()) kept = empty_like(tensor);
  copy(kept, tensor);
}

struct ReplayableLoss {
  Loss loss;
  Var operator()(const Var& logits, const Var& target) const { return loss(logits, target); }
};

template <class... Options>
bool is_loss_function(const Loss& loss, const LossFunction<Options>&... kinds) {
  return ((loss.target<LossFunction<Options>>() || loss.target<decltype(kinds.with({}))>()) || ...);
}

}  // namespace

Loss replayable(Loss loss) { return ReplayableLoss{std::move(loss)}; }

bool is_replayable(const Loss& loss) {
  return loss.target<ReplayableLoss>() != nullptr ||
         is_loss_function(loss, mse_loss, l1_loss, binary_cross_entropy,
                          binary_cross_entropy_with_logits, cross_entropy, nll_loss);
}

Tensor run_unless_profiled(StepGraph& graph, const StepGraph::Step& step) {
  if (kernels::current_timeline == nullptr) return graph.run(step);
  return graph.run_plainly(step, "a profiler is timing each kernel");
}

void copy_batch(Batch& kept, const Batch& batch) {
  copy_tensor(kept.x, batch.x);
  copy_tensor(kept.y, batch.y);
}

struct Replay::State {
  std::function<Tensor(const Batch&)> step;
  std::optional<Form> usual, last;
  Batch inputs;
  std::unique_ptr<StepGraph> graph;
  std::string_view why_plain = "no step has run";

  Tensor run_plainly(const Batch& batch, std::string_view why) {
    why_plain = why;
    return step(batch);
  }
};

Replay::Replay(std::function<Tensor(const Batch&)> step) : state_(std::make_unique<State>()) {
  if (!step) fail("Replay: the step is empty");
  state_->step = std::move(step);
}

Replay::Replay(Replay&&) noexcept = default;
Replay& Replay::operator=(Replay&&) noexcept = default;
Replay::~Replay() = default;

Tensor Replay::operator()(const Batch& batch) {
  State& state = *state_;
  if (!batch.x.defined()) fail("Replay: the batch's x is undefined");
  const Device device = batch.x.device();
  if (device.is_cpu() || (batch.y.defined() && batch.y.device() != device)) {
    return state.run_plainly(batch, "its batch is not on a GPU");
  }

  // A new form that comes twice running becomes the usual one.
  const Form form(batch);
  const bool repeats = std::exchange(state.last, form) == form;
  if (state.usual != form) {
    if (state.usual && !repeats) return state.run_plainly(batch, odd_batch);
    state.usual = form;
    state.graph = std::make_unique<StepGraph>(device);
    state.inputs = {};
  }
  copy_batch(state.inputs, batch);
  const Tensor result = run_unless_profiled(*state.graph, [&] { return state.step(state.inputs); });
  state.why_plain = state.graph->why_plain();
  return result.defined() ? clone(result) : result;
}

std::string_view Replay::why_plain() const { return state_->why_plain; }

}  // namespace reel
