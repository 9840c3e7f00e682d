// One direction of one LSTM or GRU layer, through all its steps. Each step is a matrix product with
// the hidden state, and then all gates in one pass. Tensors are contiguous with time first, and not
// empty. Gates lie in PyTorch's order: i, f, g, o and r, z, n.
#pragma once

#include <cstdint>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/launch.h"
#include "reel/kernels/math.h"

namespace reel::kernels {

enum class Cell : std::uint8_t { lstm, gru };

REEL_HOST_DEVICE constexpr int gate_count(Cell cell) { return cell == Cell::lstm ? 4 : 3; }

struct Recurrence {
  Cell cell;
  bool reverse;
  Tensor inputs;   // [steps, batch, gates * width]: the inputs' part of each gate
  Tensor weight;   // [gates * width, width]
  Tensor bias;     // [gates * width]
  Tensor lengths;  // int64 [batch], or undefined. From its length on, a row keeps its state.
  /// Written: [steps, batch, 4 * width]. A GRU's fourth is the hidden state's part of n.
  Tensor gates;
  /// [steps + 1, batch, width]. The first state is given, at the end that the layer starts from. A
  /// GRU has no memory.
  Tensor hidden, memory;
};
bool rounds(const Cpu&, const Recurrence&);
void run(const Cpu&, const Recurrence&);
void run(const Cuda&, const Recurrence&);
std::int64_t workspace_bytes(const Cpu&, const Recurrence&);
std::int64_t workspace_bytes(const Cuda&, const Recurrence&);

struct RecurrenceGradient {
  Recurrence forward;  // its inputs and bias are not read
  Tensor doutputs;     // [steps, batch, width]
  /// [batch, width]. They come as the gradients of the last state, and leave as those of the first.
  Tensor dhidden, dmemory;
  /// Written: [steps, batch, gates * width], of the two parts of each gate. An LSTM's are one.
  Tensor dinputs, dproducts;
};
void run(const Cpu&, const RecurrenceGradient&);
void run(const Cuda&, const RecurrenceGradient&);
std::int64_t workspace_bytes(const Cpu&, const RecurrenceGradient&);
std::int64_t workspace_bytes(const Cuda&, const RecurrenceGradient&);

/// The cells, for both back ends. A `turn` counts the steps in the order in which they are taken.
template <class T, Cell Kind>
struct Cells {
  static constexpr int count = gate_count(Kind);

  explicit Cells(const Recurrence& kernel)
      : steps(kernel.gates.size(0)),
        batch(kernel.gates.size(1)),
        width(kernel.hidden.size(2)),
        reverse(kernel.reverse ? 1 : 0),
        lengths(kernel.lengths.data<std::int64_t>()),
        inputs(kernel.inputs.data<T>()),
        bias(kernel.bias.data<T>()),
        gates(kernel.gates.data<T>()),
        hidden(kernel.hidden.data<T>()),
        memory(kernel.memory.data<T>()) {}
  explicit Cells(const RecurrenceGradient& kernel) : Cells(kernel.forward) {
    doutputs = kernel.doutputs.data<T>();
    dhidden = kernel.dhidden.data<T>();
    dmemory = kernel.dmemory.data<T>();
    dinputs = kernel.dinputs.data<T>();
    dproducts = kernel.dproducts.data<T>();
  }

  /// Where one row of the batch is at one turn.
  struct Place {
    std::int64_t row;            // among steps * batch
    std::int64_t before, after;  // offsets of its states
    bool is_active;
  };
  REEL_HOST_DEVICE Place place(std::int64_t turn, std::int64_t row) const {
    const std::int64_t step = reverse != 0 ? steps - 1 - turn : turn;
    const std::int64_t at = step * batch + row;
    return {at, (at + reverse * batch) * width, (at + (1 - reverse) * batch) * width,
            lengths == nullptr || step < lengths[row]};
  }
  /// Where the step's product with the hidden state goes; rows lie 4 * width apart.
  REEL_HOST_DEVICE T* products(Place at) const { return gates + at.row * 4 * width; }

  /// Of hidden unit j, once its products are there.
  REEL_HOST_DEVICE void forward(Place at, std::int64_t j) const {
    T* gate = products(at) + j;
    const T* input = inputs + at.row * count * width + j;
    const auto product = [&](int g) { return gate[g * width] + bias[g * width + j]; };
    const auto sum = [&](int g) { return product(g) + input[g * width]; };
    const T h = hidden[at.before + j];
    T next;
    if constexpr (Kind == Cell::lstm) {
      const T i = math::sigmoid(sum(0));
      const T f = math::sigmoid(sum(1));
      const T g = math::tanh(sum(2));
      const T o = math::sigmoid(sum(3));
      const T c = memory[at.before + j];
      const T new_c = f * c + i * g;
      memory[at.after + j] = at.is_active ? new_c : c;
      next = o * math::tanh(new_c);
      store(gate, i, f, g, o);
    } else {
      const T r = math::sigmoid(sum(0));
      const T z = math::sigmoid(sum(1));
      const T part = product(2);
      const T n = math::tanh(input[2 * width] + r * part);
      next = n + z * (h - n);
      store(gate, r, z, n, part);
    }
    hidden[at.after + j] = at.is_active ? next : h;
  }

  /// Leaves in dhidden what does not go through the product. `unit` is row * width + j.
  REEL_HOST_DEVICE void backward(Place at, std::int64_t j, std::int64_t unit) const {
    const T* gate = products(at) + j;
    const std::int64_t to = at.row * count * width + j;
    const T whole = dhidden[unit] + doutputs[at.row * width + j];
    const T dh = at.is_active ? whole : T(0);
    if constexpr (Kind == Cell::lstm) {
      const T i = gate[0];
      const T f = gate[width];
      const T g = gate[2 * width];
      const T o = gate[3 * width];
      const T squashed = math::tanh(memory[at.after + j]);
      const T carried = dmemory[unit];
      const T dc = at.is_active ? carried + dh * o * (1 - squashed * squashed) : T(0);
      store(dinputs + to, dc * g * i * (1 - i), dc * memory[at.before + j] * f * (1 - f),
            dc * i * (1 - g * g), dh * squashed * o * (1 - o));
      dmemory[unit] = at.is_active ? dc * f : carried;
      dhidden[unit] = at.is_active ? T(0) : whole;
    } else {
      const T r = gate[0];
      const T z = gate[width];
      const T n = gate[2 * width];
      const T part = gate[3 * width];
      const T dn = dh * (1 - z) * (1 - n * n);
      const T dr = dn * part * r * (1 - r);
      const T dz = dh * (hidden[at.before + j] - n) * z * (1 - z);
      store(dinputs + to, dr, dz, dn);
      store(dproducts + to, dr, dz, dn * r);
      dhidden[unit] = at.is_active ? dh * z : whole;
    }
  }

  template <class... Values>
  REEL_HOST_DEVICE void store(T* first, Values... values) const {
    std::int64_t gate = 0;
    ((first[gate++ * width] = values), ...);
  }

  std::int64_t steps, batch, width, reverse;
  const std::int64_t* lengths;
  const T *inputs, *bias;
  T *gates, *hidden, *memory;
  const T* doutputs = nullptr;
  T *dhidden = nullptr, *dmemory = nullptr, *dinputs = nullptr, *dproducts = nullptr;
};

/// Calls `body` with the Cells of `kernel`, which is `forward` or its gradient.
template <class Kernel, class Body>
void visit_cells(const Kernel& kernel, const Recurrence& forward, const Body& body) {
  visit_floating(forward.gates.dtype(), [&]<class T>(T) {
    if (forward.cell == Cell::lstm) return body(Cells<T, Cell::lstm>(kernel));
    body(Cells<T, Cell::gru>(kernel));
  });
}

}  // namespace reel::kernels
