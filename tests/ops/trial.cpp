#include "trial.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <gtest/gtest.h>

#include "reel/autograd/tape.h"
#include "reel/core/backend.h"
#include "reel/core/context.h"

namespace reel::testing {
namespace {

using std::int64_t;

struct Placement {
  Strides strides;
  int64_t offset;
  int64_t storage;  // in elements
};

/// The dimensions from the slowest in memory to the fastest.
Dims order_of(const Shape& shape, Layout layout) {
  Dims order = reference::all_dims(shape);
  if (shape.size() < 2) return order;
  if (layout == Layout::filter && shape.size() == 4) return {2, 3, 1, 0};
  if (layout == Layout::transposed || layout == Layout::filter) {
    std::iter_swap(order.end() - 2, order.end() - 1);
  }
  if (layout == Layout::reversed) std::ranges::reverse(order);
  if (layout == Layout::channels_last)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Placement place(const Shape& shape, Layout layout) {
  const Dims order = order_of(shape, layout);
  Placement placement = {.strides = shape, .offset = layout == Layout::misaligned ? 1 : 0};
  int64_t stride = layout == Layout::stepped ? 2 : 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    placement.strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape[order[i]], 1);
    if (layout == Layout::stepped) stride += 1;
    if (layout == Layout::padded && i == order.size() - 1) stride += 3;
  }
  if (layout == Layout::broadcast && !shape.empty()) placement.strides[0] = 0;
  placement.storage = shape.numel() == 0 ? 0 : placement.offset + stride;
  return placement;
}

/// Bytes of all ones are NaN as floats, and -1 as integers.
std::vector<std::uint8_t> garbage(int64_t bytes) { return std::vector<std::uint8_t>(bytes, 0xFF); }

void upload(const Tensor& to, const std::vector<std::uint8_t>& bytes) {
  if (!bytes.empty())
    backend_of(to.device()).upload(to.raw_data(), bytes.data(), std::ssize(bytes));
}

template <class T>
std::vector<std::uint8_t> scatter(const Values& values, const Placement& placement) {
  std::vector<std::uint8_t> bytes = garbage(placement.storage * int64_t{sizeof(T)});
  auto next = values.elements.begin();
  reference::for_each_index(values.shape, [&](const reference::Index& index) {
    int64_t offset = placement.offset;
    for (int d = 0; d < index.size(); ++d) offset += index[d] * placement.strides[d];
    const auto element = static_cast<T>(*next++);
    std::memcpy(&bytes[offset * sizeof(T)], &element, sizeof(T));
  });
  return bytes;
}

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

std::string to_string(Layout layout) {
  constexpr std::array names{"packed",        "transposed", "padded",  "reversed", "misaligned",
                             "channels last", "filter",     "stepped", "broadcast"};
  return names.at(static_cast<int>(layout));
}

Tensor make_tensor(const Values& values, TensorOptions options, Layout layout) {
  const Placement placement = place(values.shape, layout);
  const Tensor storage = Tensor::empty({placement.storage}, options);
  if (!options.device.is_dry_run()) {
    if (options.dtype == DType::float32) upload(storage, scatter<float>(values, placement));
    if (options.dtype == DType::float64) upload(storage, scatter<double>(values, placement));
    if (options.dtype == DType::int64) upload(storage, scatter<int64_t>(values, placement));
  }
  return storage.as_strided(values.shape, placement.strides, placement.offset);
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
      upload(held.back(), garbage(block));
    }
  }
  return peak;
}

}  // namespace reel::testing
