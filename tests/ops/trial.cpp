#include "trial.h"

#include <gtest/gtest.h>

#include "reel/autograd/tape.h"
#include "reel/core/context.h"
#include "reel/core/poison.h"

namespace reel::testing {
namespace {

using std::int64_t;

Values read(const Tensor& tensor) {
  if (tensor.device().is_dry_run()) return {tensor.shape(), {}};
  return {tensor.shape(), tensor.to_vector<double>()};
}

/// An input, and the parameter that collects its gradient if it has one.
struct Operand {
  Tensor tensor;
  Parameter parameter;

  /// A parameter packs a tensor that has gaps, so such a one reaches the op through an op of ours.
  Var var() const {
    if (!parameter.defined()) return tensor;
    Var leaf = parameter;
    if (leaf.value().strides() == tensor.strides()) return leaf;
    return record("restride", tensor, {leaf},
                  [](const Tensor& dy, std::span<const Gradient> in) { in[0].add(dy); });
  }
};

Tensor forward_and_backward(const Case& op_case, const std::vector<Operand>& operands,
                            const Tensor& dy, bool twice) {
  Tape tape;
  Vars vars;
  for (const Operand& operand : operands) vars.push_back(operand.var());
  const Var y = op_case.op(vars);
  if (y.requires_grad()) tape.backward(twice ? y + op_case.op(vars) : y, dy);
  return y.value();
}

/// Whether a tensor still holds the values that it was made from.
bool is_intact(const Tensor& tensor, const Values& values) {
  return tensor.device().is_dry_run() || read(tensor).elements == values.elements;
}

}  // namespace

Tensor make_tensor(const Values& values, TensorOptions options, Layout layout) {
  return laid_out(values.elements, values.shape, options, layout);
}

Outcome run_trial(const Case& op_case, const Problem& problem, const Trial& trial) {
  const int count = static_cast<int>(problem.inputs.size());
  std::vector<Layout> layouts = trial.layouts;
  layouts.resize(count + 1, Layout::packed);

  std::vector<Operand> operands(count);
  for (int i = 0; i < count; ++i) {
    const Input::Kind kind = op_case.inputs[i].kind;
    const DType dtype = kind == Input::Kind::indices ? DType::int64 : trial.dtype;
    operands[i].tensor = make_tensor(problem.inputs[i], {dtype, trial.device}, layouts[i]);
    if (kind == Input::Kind::variable && (trial.only < 0 || trial.only == i)) {
      operands[i].parameter = Parameter(operands[i].tensor);
    }
  }
  const Tensor dy = make_tensor(problem.dy, {trial.dtype, trial.device}, layouts[count]);

  if (trial.repeat == Repeat::on_two_tapes || trial.repeat == Repeat::after_zero_grad) {
    forward_and_backward(op_case, operands, dy, false);
  }
  for (const Operand& operand : operands) {
    if (trial.repeat == Repeat::after_zero_grad && operand.parameter.defined()) {
      operand.parameter.zero_grad();
    }
  }
  const Tensor y =
      forward_and_backward(op_case, operands, dy, trial.repeat == Repeat::twice_on_one_tape);
  EXPECT_EQ(y.dtype(), trial.dtype);
  EXPECT_EQ(y.device(), trial.device);
  EXPECT_TRUE(is_intact(dy, problem.dy)) << "the output's gradient was changed";

  Outcome outcome = {.y = read(y)};
  for (int i = 0; i < count; ++i) {
    const Parameter& parameter = operands[i].parameter;
    outcome.gradients.push_back(parameter.defined() ? read(parameter.grad()) : Values{});
    EXPECT_TRUE(is_intact(operands[i].tensor, problem.inputs[i]))
        << "input " << i << " was changed";
  }
  return outcome;
}

std::int64_t poison_pool(const Case& op_case, const Problem& problem, const Trial& trial) {
  Context& context = Context::current();
  Trial rehearsal = trial;
  rehearsal.device = trial.device.dry_run();
  run_trial(op_case, problem, rehearsal);
  const auto use = [&] { return context.memory(rehearsal.device); };
  const int64_t peak = use().peak;

  // The rehearsal's blocks are now cached. Asking for every size in turn finds out which they are.
  std::vector<Tensor> held;
  for (int64_t bytes = 1; use().cached > 0;) {
    const MemoryUse before = use();
    held.push_back(Tensor::empty({bytes}, {DType::uint8, rehearsal.device}));
    const int64_t block = use().live - before.live;
    if (use().cached == before.cached) {
      bytes = block + 1;
    } else {
      held.push_back(Tensor::empty({block}, {DType::uint8, trial.device}));
    }
  }
  held.clear();
  poison_cached_memory(trial.device);
  return peak;
}

}  // namespace reel::testing
