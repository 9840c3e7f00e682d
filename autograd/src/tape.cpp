#include "reel/autograd/tape.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <unordered_set>
#include <utility>

#include "reel/autograd/backward_listener.h"
#include "reel/autograd/op_listener.h"
#include "reel/autograd/whole_batch.h"
#include "reel/core/fail.h"
#include "reel/kernels/tensors.h"
#include "reel/kernels/timeline.h"

#include "node.h"
#include "relu_mask.h"
#include "seed.h"

namespace reel {

using detail::Access;

struct Tape::Entry {
  std::string op;
  std::shared_ptr<detail::Node> output;
  std::vector<Gradient> inputs;
  Backward backward;
};

namespace {

thread_local Tape* current_tape = nullptr;
thread_local std::uint64_t suspended_tape = 0;  // by id, so that it may end while it is suspended
thread_local OpListener* current_listener = nullptr;
thread_local BackwardListener* current_backward_listener = nullptr;

// The gradient that backward starts from. While this holds it, nothing is added to it in place.
struct Seed {
  Seed(const Var& loss, double value)
      : tensor(full(loss.shape(), value, loss.value().options())),
        value(value),
        outer(std::exchange(current, this)) {}
  ~Seed() { current = outer; }
  Seed(const Seed&) = delete;
  Seed& operator=(const Seed&) = delete;

  static inline constinit thread_local const Seed* current = nullptr;

  Tensor tensor;
  double value;
  const Seed* outer;
};

// Addresses would not do: the next step's tape takes the place of the last one's.
std::uint64_t next_tape_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

// Whether a parameter's Var still shows the parameter's value, rather than one that it replaced.
bool is_current(const Tensor& shown, const Tensor& value) {
  return shown.shape() == value.shape() && shown.strides() == value.strides() &&
         shown.device() == value.device() &&
         (shown.device().is_dry_run() || shown.raw_data() == value.raw_data());
}

void check_on_tape(std::string_view op, const Var& var, const Tape& tape) {
  if (!var.requires_grad()) return;
  const auto& node = Access::node(var);
  if (node->is_parameter() && !is_current(var.value(), node->value)) {
    fail(
        "{}: a Var holds a parameter's value from before assign() or to(); keep the Parameter "
        "instead",
        op);
  }
  if (!node->is_parameter() && node->tape != Access::id(tape)) {
    fail(
        "{}: a Var belongs to another tape, so its gradient cannot be followed; compute it again "
        "under this tape, or pass its value() as a constant",
        op);
  }
}

// Tells a profiler, if there is one, how long an op's backward function runs.
class BackwardSpan {
 public:
  BackwardSpan(std::string_view op, Device device) : device_(device) {
    if (auto* timeline = kernels::timeline_for(device)) timeline->begin_backward(op);
  }
  ~BackwardSpan() {
    if (auto* timeline = kernels::timeline_for(device_)) timeline->end();
  }
  BackwardSpan(const BackwardSpan&) = delete;
  BackwardSpan& operator=(const BackwardSpan&) = delete;

 private:
  Device device_;
};

// Tells a BackwardListener when backward has passed the first op that used a parameter.
class FirstUses {
 public:
  template <class Entries>
  FirstUses(const Entries& entries, BackwardListener* listener) : listener_(listener) {
    if (listener == nullptr) return;
    std::unordered_set<ParameterId> seen;
    for (std::size_t place = 0; place < entries.size(); ++place) {
      for (const Gradient& input : entries[place].inputs) {
        if (!input.needed() || !Access::node(input).is_parameter()) continue;
        const ParameterId parameter = &Access::node(input).value;
        if (!seen.insert(parameter).second) continue;
        parameters_.push_back(parameter);
        places_.push_back(place);
      }
    }
    listener->begin(parameters_);
  }

  void passed(std::size_t place) {
    for (; !places_.empty() && places_.back() == place; places_.pop_back()) {
      listener_->complete(parameters_[places_.size() - 1]);
    }
  }

 private:
  BackwardListener* listener_;
  std::vector<ParameterId> parameters_;
  std::vector<std::size_t> places_;  // on the tape
};

template <class Inputs>
Var record_op(std::string_view op, Tensor output, const Inputs& inputs, Backward backward) {
  if (auto* timeline = kernels::timeline_for(output.device())) timeline->end_op(op);
  if (current_listener != nullptr) {
    current_listener->heard(op, output, std::vector<Var>(inputs.begin(), inputs.end()));
  }

  Var result(std::move(output));
  Tape* tape = current_tape;
  if (tape == nullptr || !Access::is_recording(*tape) || Access::id(*tape) == suspended_tape ||
      !is_floating(result.dtype()) || std::ranges::none_of(inputs, &Var::requires_grad)) {
    for (const Var& input : inputs) Access::watch_if_view(result, input);
    return result;
  }
  std::vector<Gradient> gradients;
  gradients.reserve(inputs.size());
  for (const Var& input : inputs) {
    check_on_tape(op, input, *tape);
    gradients.push_back(Access::gradient_of(input));
    if (follows_relu(input)) ++Access::node(input)->readers;
  }
  auto node = std::make_shared<detail::Node>(detail::Node{
      .shape = result.shape(), .options = result.value().options(), .tape = Access::id(*tape)});
  Access::attach(result, node);
  Access::entries(*tape).push_back(
      {std::string(op), std::move(node), std::move(gradients), std::move(backward)});
  return result;
}

}  // namespace

Var record(std::string_view op, Tensor output,
           std::initializer_list<std::reference_wrapper<const Var>> inputs, Backward backward) {
  return record_op(op, std::move(output), inputs, std::move(backward));
}

Var record(std::string_view op, Tensor output, std::span<const Var> inputs, Backward backward) {
  return record_op(op, std::move(output), inputs, std::move(backward));
}

bool is_seed(const Tensor& dloss, double value) {
  const Seed* seed = Seed::current;
  return seed != nullptr && seed->value == value && dloss.is_alias_of(seed->tensor);
}

void WholeBatch::backward(Tape& tape, const Var& loss) const {
  tape.backward(loss, Seed(loss, share).tensor);
}

Tape::Tape() : id_(next_tape_id()), outer_(std::exchange(current_tape, this)) {}

Tape::~Tape() {
  Tape** link = &current_tape;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
}

void Tape::backward(const Var& loss) {
  if (!loss.defined() || loss.value().numel() != 1) {
    fail("backward: expected a loss with one element, got {}; take its sum() or mean()",
         loss.defined() ? "shape " + to_string(loss.shape()) : "an undefined Var");
  }
  backward(loss, Seed(loss, 1).tensor);
}

void Tape::backward(const Var& output, const Tensor& gradient) {
  if (finished_) fail("backward: this tape is finished; make a new Tape for each pass");
  if (!output.requires_grad()) {
    fail("backward: the output depends on no parameter, or was computed without a tape");
  }
  if (gradient.shape() != output.shape()) {
    fail("backward: the output is {}, its gradient {}", to_string(output.shape()),
         to_string(gradient.shape()));
  }
  check_on_tape("backward", output, *this);
  for (const Entry& entry : entries_) {
    if (std::ranges::any_of(entry.inputs, Access::is_stale)) {
      fail(
          "backward: a parameter of {} was changed after the forward pass; call backward() before "
          "the optimizer's step()",
          entry.op);
    }
  }

  Access::gradient_of(output).add(gradient);
  finished_ = true;
  FirstUses first_uses(entries_, current_backward_listener);
  while (!entries_.empty()) {
    if (const Entry& entry = entries_.back(); entry.output->written) {
      const BackwardSpan span(entry.op, entry.output->options.device);
      detail::begin_backward_of(*entry.output);
      entry.backward(std::exchange(entry.output->grad, {}), entry.inputs);
    }
    entries_.pop_back();
    first_uses.passed(entries_.size());
  }
}

NoGrad::NoGrad()
    : outer_(std::exchange(suspended_tape, current_tape ? Access::id(*current_tape) : 0)) {}

NoGrad::~NoGrad() { suspended_tape = outer_; }

OpListener::OpListener() : outer_(std::exchange(current_listener, this)) {}

OpListener::~OpListener() { current_listener = outer_; }

BackwardListener::BackwardListener() : outer_(std::exchange(current_backward_listener, this)) {}

BackwardListener::~BackwardListener() { current_backward_listener = outer_; }

}  // namespace reel
