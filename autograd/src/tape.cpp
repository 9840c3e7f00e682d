#include "reel/autograd/tape.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <unordered_set>
#include <utility>
#include <variant>

#include "reel/autograd/backward_listener.h"
#include "reel/autograd/whole_batch.h"
#include "reel/core/fail.h"
#include "reel/core/thread_state.h"
#include "reel/core/tracer.h"
#include "reel/kernels/tensors.h"

#include "node.h"

namespace reel {

using detail::Access;

struct Tape::Entry {
  std::string op;
  std::vector<std::shared_ptr<detail::Node>> outputs;  // null for one that is not floating-point
  std::vector<Gradient> inputs;
  std::variant<Backward, MultiBackward> backward;
};

namespace {

// What the ops of this thread record on.
thread_local struct {
  Tape* tape = nullptr;
  std::uint64_t suspended = 0;  // by id, so that a tape may end while it is suspended
  WholeBatch* whole_batch = nullptr;
} recording;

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
    if (Tracer* tracer = Tracer::current(device)) tracer->begin_backward(op);
  }
  ~BackwardSpan() {
    if (Tracer* tracer = Tracer::current(device_)) tracer->end();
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

// The parameters whose gradients a backward pass leaves as factors.
class Factors {
 public:
  void note(std::span<const Gradient> inputs) {
    for (const Gradient& input : inputs) {
      const auto& node = Access::shared_node(input);
      if (node && node->left.defined()) nodes_.push_back(node);
    }
  }

  // Whoever else still holds a factor, such as a batch, may change it before the update.
  void own() const {
    for (const auto& node : nodes_) {
      for (Tensor* factor : {&node->left, &node->right}) {
        if (factor->defined() && !factor->is_sole_owner()) *factor = clone(*factor);
      }
    }
  }

 private:
  std::vector<std::shared_ptr<detail::Node>> nodes_;
};

// `results` come as constants.
template <class Inputs, class Function>
void record_op(const Op& op, std::span<Var> results, const Inputs& inputs, Function backward) {
  if (Tracer* tracer = Tracer::current(results[0].device())) {
    std::vector<Tensor> values;
    values.reserve(inputs.size() + results.size());
    for (const Var& input : inputs) values.push_back(input.value());
    for (const Var& result : results) values.push_back(result.value());
    std::vector attributes(op.attributes.begin(), op.attributes.end());
    if (op.activation != Activation::none) {
      attributes.push_back({to_string(op.activation), 1});
    }
    tracer->end_op({op.name, attributes, std::span(values).first(inputs.size()),
                    std::span(values).last(results.size())});
  }

  Tape* tape = recording.tape;
  const auto is_differentiable = [](const Var& result) { return is_floating(result.dtype()); };
  if (!Access::is_recording() || std::ranges::none_of(results, is_differentiable) ||
      std::ranges::none_of(inputs, &Var::requires_grad)) {
    for (Var& result : results) {
      for (const Var& input : inputs) Access::watch_if_view(result, input);
    }
    return;
  }
  std::vector<Gradient> gradients;
  gradients.reserve(inputs.size());
  for (const Var& input : inputs) {
    check_on_tape(op.name, input, *tape);
    gradients.push_back(Access::gradient_of(input));
    if (input.is_relu_output()) ++Access::node(input)->readers;
  }
  std::vector<std::shared_ptr<detail::Node>> outputs(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!is_differentiable(results[i])) continue;
    const Tensor& value = results[i].value();
    const Tensor& kept = keeps_slope(op.activation) ? op.slope : value;
    if (!kept.defined() || kept.shape() != value.shape()) {
      fail("{}: the activation {} needs its slope at each output", op.name,
           to_string(op.activation));
    }
    outputs[i] = std::make_shared<detail::Node>(
        detail::Node{.shape = value.shape(),
                     .options = value.options(),
                     .activation = op.activation,
                     .output = op.activation == Activation::none ? Tensor() : kept,
                     .tape = Access::id(*tape)});
    Access::attach(results[i], outputs[i]);
  }
  Access::entries(*tape).push_back(
      {std::string(op.name), std::move(outputs), std::move(gradients), std::move(backward)});
}

// Takes from the node all that backward needs, so that it lives no longer than that.
OutputGradient take_gradient(std::string_view op, detail::Node* node) {
  if (node == nullptr) return {};
  OutputGradient dy{std::exchange(node->grad, {}), node->activation,
                    std::exchange(node->output, {})};
  if (!node->written || (node->activation == Activation::relu && node->all_masked)) {
    return {.value = std::move(dy.value)};
  }
  if (dy.activation != Activation::none && !dy.output.defined()) {
    fail("backward: the op after {} sent one gradient as masked() and another without", op);
  }
  return dy;
}

}  // namespace

Var record(const Op& op, Tensor output,
           std::initializer_list<std::reference_wrapper<const Var>> inputs, Backward backward) {
  Var result(std::move(output));
  record_op(op, {&result, 1}, inputs, std::move(backward));
  return result;
}

Var record(const Op& op, Tensor output, std::span<const Var> inputs, Backward backward) {
  Var result(std::move(output));
  record_op(op, {&result, 1}, inputs, std::move(backward));
  return result;
}

Vars record_outputs(const Op& op, const std::vector<Tensor>& outputs, const Vars& inputs,
                    MultiBackward backward) {
  if (outputs.empty()) fail("{}: an op needs an output", op.name);
  Vars results(outputs.begin(), outputs.end());
  record_op(op, results, inputs, std::move(backward));
  return results;
}

bool Access::is_recording() {
  const Tape* tape = recording.tape;
  return tape != nullptr && !tape->finished_ && tape->id_ != recording.suspended;
}

std::vector<Parameter> Access::parameters_on(const Tape& tape) {
  std::vector<Parameter> parameters;
  std::unordered_set<const Node*> seen;
  for (const Tape::Entry& entry : tape.entries_) {
    for (const Gradient& input : entry.inputs) {
      if (input.node_ && input.node_->is_parameter() && seen.insert(input.node_.get()).second) {
        parameters.emplace_back().node_ = input.node_;
      }
    }
  }
  return parameters;
}

void Access::backward(Tape& tape, const Var& loss, double seed, BackwardListener* listener) {
  tape.run_backward(loss, full(loss.shape(), seed, loss.value().options()), seed, listener);
}

WholeBatch::WholeBatch() : outer_(std::exchange(recording.whole_batch, this)) {}

WholeBatch::~WholeBatch() { recording.whole_batch = outer_; }

WholeBatch* WholeBatch::current() { return recording.whole_batch; }

void WholeBatch::backward(Tape& tape, const Var& loss, BackwardListener* listener) const {
  Access::backward(tape, loss, share, listener);
}

Tape::Tape() : id_(next_tape_id()), outer_(std::exchange(recording.tape, this)) {}

Tape::~Tape() { leave_chain(recording.tape, this, &Tape::outer_); }

void Tape::backward(const Var& loss) {
  if (!loss.defined() || loss.value().numel() != 1) {
    fail("backward: expected a loss with one element, got {}; take its sum() or mean()",
         loss.defined() ? "shape " + to_string(loss.shape()) : "an undefined Var");
  }
  Access::backward(*this, loss, 1, nullptr);
}

void Tape::backward(const Var& output, const Tensor& gradient) {
  run_backward(output, gradient, {}, nullptr);
}

// While the caller holds `gradient`, nothing is added to it in place, so a seed keeps its value.
void Tape::run_backward(const Var& output, const Tensor& gradient, std::optional<double> seed,
                        BackwardListener* listener) {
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
  for (const Tape* around = outer_; around != nullptr && listener == nullptr;
       around = around->outer_) {
    listener = around->listener_;
  }
  const ScopedValue listening(listener_, listener);
  FirstUses first_uses(entries_, listener);
  std::vector<OutputGradient> outputs;
  Factors factors;
  while (!entries_.empty()) {
    const Entry& entry = entries_.back();
    std::optional<Device> reached;
    for (const auto& node : entry.outputs) {
      OutputGradient& dy = outputs.emplace_back(take_gradient(entry.op, node.get()));
      if (!dy.value.defined()) continue;
      reached = dy.value.device();
      if (seed && dy.value.is_alias_of(gradient)) dy.seed = seed;
    }
    if (reached) {
      const BackwardSpan span(entry.op, *reached);
      if (const auto* single = std::get_if<Backward>(&entry.backward)) {
        (*single)(outputs[0], entry.inputs);
      } else {
        std::get<MultiBackward>(entry.backward)(outputs, entry.inputs);
      }
    }
    outputs.clear();
    factors.note(entry.inputs);
    entries_.pop_back();
    first_uses.passed(entries_.size());
  }
  factors.own();
}

NoGrad::NoGrad()
    : outer_(std::exchange(recording.suspended, recording.tape ? Access::id(*recording.tape) : 0)) {
}

NoGrad::~NoGrad() { recording.suspended = outer_; }

}  // namespace reel
