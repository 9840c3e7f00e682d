#include "reel/train/replay.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/core/tracer.h"
#include "reel/data/batches.h"
#include "reel/kernels/tensors.h"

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

    explicit Part(const Tensor& tensor)
        : shape(tensor.shape()),
          strides(tensor.strides()),
          dtype(tensor.dtype()),
          device(tensor.device()) {}
    bool operator==(const Part&) const = default;
  };

  explicit Form(const Batch& batch) : inputs(batch.inputs().size()) {
    for (const Tensor& tensor : batch.tensors()) parts.emplace_back(tensor);
  }
  bool operator==(const Form&) const = default;

  std::size_t inputs;
  std::vector<Part> parts;
};

}  // namespace

Tensor run_unless_profiled(StepGraph& graph, const StepGraph::Step& step) {
  if (Tracer::current() == nullptr) return graph.run(step);
  return graph.run_plainly(step, "a profiler is timing each kernel");
}

void copy_batch(Batch& kept, const Batch& batch) {
  if (!kept.x.defined()) kept = batch.map([](const Tensor& tensor) { return empty_like(tensor); });
  for_each_pair(kept, batch, [](const Tensor& to, const Tensor& from) { copy(to, from); });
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
  const auto is_there = [&](const Tensor& tensor) { return tensor.device() == device; };
  if (device.is_cpu() || !std::ranges::all_of(batch.tensors(), is_there)) {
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
