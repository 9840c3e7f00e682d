// Inside, time comes first, so that a step's rows lie together. The inputs' part of all steps is
// one linear(), and so is the gradient of the hidden weights.
#include "reel/autograd/sequence.h"
#include "reel/kernels/gemm.h"
#include "reel/kernels/recurrence.h"

#include "support.h"

namespace reel {
namespace {

using kernels::Cell;

void check_recurrent(std::string_view op, Cell cell, const Var& x, const RecurrentWeights& weights,
                     const RecurrentOptions& options) {
  const Operand input{"the input", x.value()};
  const auto& [h, c] = options.state;
  check_operands(op, {input,
                      {"weight_ih", weights.weight_ih.value()},
                      {"weight_hh", weights.weight_hh.value()},
                      {"bias_ih", weights.bias_ih.value(), /*optional=*/true},
                      {"bias_hh", weights.bias_hh.value(), /*optional=*/true},
                      {"the state h", h.value(), /*optional=*/true},
                      {"the state c", c.value(), /*optional=*/true}});
  if (x.dim() != 3 || weights.weight_hh.dim() != 2) {
    fail("{}: expected an input [N, L, in] and a matrix for weight_hh, got {} and {}", op,
         to_string(x.shape()), to_string(weights.weight_hh.shape()));
  }
  const std::int64_t width = weights.weight_hh.size(1);
  const std::int64_t all = gate_count(cell) * width;
  check_shape(op, {"a weight_ih", weights.weight_ih.value()}, {all, x.size(2)});
  check_shape(op, {"a weight_hh", weights.weight_hh.value()}, {all, width});
  check_shape(op, {"a bias_ih", weights.bias_ih.value()}, {all});
  check_shape(op, {"a bias_hh", weights.bias_hh.value()}, {all});
  check_shape(op, {"a state h", h.value()}, {x.size(0), width});
  check_shape(op, {"a state c", c.value()}, {x.size(0), width});
  if (cell == Cell::gru && c.defined()) fail("{}: it has no state c", op);
  check_same_device(op, input, {"the lengths", options.lengths});
  check_shape(op, {"lengths", options.lengths}, {x.size(0)});
}

// Of states [steps + 1, ...]: those before each step, or those after.
Tensor states_of_steps(const Tensor& states, bool later) {
  return states.slice(0, later ? 1 : 0, states.size(0) - (later ? 0 : 1));
}

void copy_or_clear(const Tensor& to, const Tensor& from) {
  from.defined() ? copy(to, from) : fill(to, 0);
}

// `inputs` are the gates' inputs, weight_hh, the bias, h and c.
void recur_back(const kernels::Recurrence& forward, std::span<OutputGradient> dy,
                Gradients inputs) {
  const TensorOptions like = forward.gates.options();
  const std::int64_t steps = forward.gates.size(0);
  const std::int64_t batch = forward.gates.size(1);
  const std::int64_t all = forward.weight.size(0);
  const std::int64_t width = forward.weight.size(1);
  const auto of_last_state = [&](std::size_t output) {
    if (output >= dy.size()) return Tensor();
    Tensor carried = Tensor::empty({batch, width}, like);
    copy_or_clear(carried, dy[output].value);
    return carried;
  };
  const Tensor dinputs = Tensor::empty({steps, batch, all}, like);
  const kernels::RecurrenceGradient gradient{
      .forward = forward,
      .doutputs = dy[0].value.defined() ? contiguous(dy[0]) : zeros({steps, batch, width}, like),
      .dhidden = of_last_state(1),
      .dmemory = of_last_state(2),
      .dinputs = dinputs,
      .dproducts = forward.cell == Cell::lstm ? dinputs : empty_like(dinputs)};
  if (dinputs.numel() > 0) launch(like.device, gradient);

  inputs[0].add(dinputs);
  inputs[1].write({0, 1}, [&](const Gradient::Target& to) {
    const Tensor before = states_of_steps(forward.hidden, forward.reverse);
    launch(like.device,
           kernels::Gemm{.out = to.tensor.unsqueeze(0),
                         .a = gradient.dproducts.view({1, steps * batch, all}).transpose(1, 2),
                         .b = before.view({1, steps * batch, width}),
                         .accumulate = to.accumulate});
  });
  inputs[2].add(gradient.dproducts);
  inputs[3].add(gradient.dhidden);
  inputs[4].add(gradient.dmemory);
}

Recurrent recur(std::string_view op, Cell cell, const Var& x, const RecurrentWeights& weights,
                const RecurrentOptions& options) {
  check_recurrent(op, cell, x, weights, options);
  const TensorOptions like = x.value().options();
  const std::int64_t batch = x.size(0);
  const std::int64_t steps = x.size(1);
  const std::int64_t width = weights.weight_hh.size(1);
  Tensor lengths;
  Var is_active;  // [steps, batch, 1]
  if (options.lengths.defined()) {
    lengths = checked_indices(op, {"the lengths", options.lengths}, steps + 1);
    is_active = Var(arange(steps, like.device).view({steps, 1, 1})) < Var(lengths.unsqueeze(1));
  }
  const auto without_padding = [&](const Var& all) {
    return lengths.defined() ? where(is_active, all, 0.0) : all;
  };

  // An LSTM's biases only add up, so one sum over the steps serves both gradients.
  Var input_bias = weights.bias_ih;
  Var bias = weights.bias_hh;
  if (cell == Cell::lstm && input_bias.defined() && bias.defined()) {
    input_bias = input_bias + std::exchange(bias, {});
  }
  const Var sequence = without_padding(transpose(x, 0, 1));
  const Var inputs = linear(sequence, weights.weight_ih, input_bias);
  const auto states_from = [&](const Var& first) {
    Tensor states = Tensor::empty({steps + 1, batch, width}, like);
    copy_or_clear(states.select(0, options.reverse ? steps : 0), first.value());
    return states;
  };
  kernels::Recurrence forward{
      .cell = cell,
      .reverse = options.reverse,
      .inputs = inputs.value(),
      .weight = contiguous(weights.weight_hh.value()),
      .bias = bias.defined() ? contiguous(bias.value()) : zeros({inputs.size(2)}, like),
      .lengths = lengths,
      .gates = Tensor::empty({steps, batch, 4 * width}, like),
      .hidden = states_from(options.state.h),
      .memory = cell == Cell::lstm ? states_from(options.state.c) : Tensor()};
  if (forward.gates.numel() > 0) launch(like.device, forward);
  forward.inputs = forward.bias = {};

  const std::int64_t last = options.reverse ? 0 : steps;
  std::vector outputs{states_of_steps(forward.hidden, !options.reverse),
                      forward.hidden.select(0, last)};
  if (cell == Cell::lstm) outputs.push_back(forward.memory.select(0, last));
  // The last three inputs are for a trace, which may want the whole layer as one op.
  const Vars results =
      record_outputs({op, {{"reverse", options.reverse ? 1 : 0}}}, outputs,
                     {inputs, weights.weight_hh, bias, options.state.h, options.state.c, lengths,
                      sequence.value(), weights.weight_ih.value(), input_bias.value()},
                     std::bind_front(recur_back, forward));
  return {transpose(without_padding(results[0]), 0, 1),
          {results[1], cell == Cell::lstm ? results[2] : Var()}};
}

}  // namespace

Recurrent lstm(const Var& x, const RecurrentWeights& weights, const RecurrentOptions& options) {
  return recur("lstm", Cell::lstm, x, weights, options);
}

Recurrent gru(const Var& x, const RecurrentWeights& weights, const RecurrentOptions& options) {
  return recur("gru", Cell::gru, x, weights, options);
}

}  // namespace reel
