#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/core/attribute.h"
#include "reel/kernels/activation.h"

namespace reel {

class BackwardListener;

/// Where an op's backward function sends the gradient of one input.
class Gradient {
 public:
  /// False for a constant or a frozen parameter, whose gradient should not be computed.
  bool needed() const;

  /// Adds `value`, summed over any dimensions that broadcasting stretched. `value` is not changed
  /// while the caller holds it.
  void add(const Tensor& value) const;

  struct Target {
    Tensor tensor;    ///< dense, in the input's shape
    bool accumulate;  ///< add to it; else overwrite it
  };
  /// Lets a kernel write straight into the gradient, which saves a pass over memory. `write` gets
  /// a tensor whose dimensions lie in memory in `order`, slowest first.
  void write(const Dims& order, const std::function<void(const Target&)>& write) const;

  /// The same place, for an op whose kernel itself zeroes the gradient wherever its input, which
  /// is_relu_output(), is zero. If all the ops after a ReLU do, the ReLU needs no pass of its own.
  Gradient masked(bool is_masked = true) const;

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Node> node_;
  std::uint64_t version_ = 0;  // of a parameter, when the op read it
  bool required_ = false;      // likewise
  bool masked_ = false;
};

/// The gradient of an op's output, with what the tape knows of it. A backward function that needs
/// no more than the tensor takes a `const Tensor&`.
struct OutputGradient {
  /// Undefined for one of several outputs that the loss does not depend on.
  Tensor value;
  /// The part of Op::activation that `value` has yet to go back through: none, if the ops after a
  /// ReLU have masked it already.
  Activation activation = Activation::none;
  /// The op's output, or its Op::slope, unless `activation` is none.
  Tensor output;
  /// Set if `value` is the number that backward started from. The host could otherwise learn that
  /// only by waiting for the device.
  std::optional<double> seed;

  operator const Tensor&() const { return value; }
  /// Takes the gradient back through the activation, and lets go of the output.
  const Tensor& through_activation();
};

/// Gets the gradient of an op's output, and one Gradient for each input, in order.
using Backward = std::function<void(OutputGradient& dy, std::span<const Gradient> inputs)>;
using MultiBackward =
    std::function<void(std::span<OutputGradient> outputs, std::span<const Gradient> inputs)>;

/// What record is told of an op. A name alone will do. It refers to its arguments, so write it in
/// the call: `record({"softmax", {{"dim", dim}}}, ...)`.
struct Op {
  Op(std::string_view name, std::initializer_list<Attribute> attributes = {},
     Activation activation = Activation::none, Tensor slope = {})
      : name(name), attributes(attributes), activation(activation), slope(std::move(slope)) {}
  Op(const char* name) : name(name) {}
  Op(const std::string& name) : name(name) {}

  std::string_view name;
  /// For graphs.
  std::span<const Attribute> attributes;
  /// What the op's kernel has applied last. The tape then keeps the output for OutputGradient.
  Activation activation = Activation::none;
  /// It keeps this instead for an activation that keeps_slope(): the derivative at each output.
  Tensor slope;
};

/// Makes an op's result. If a tape is current and an input needs a gradient, `backward` goes on the
/// tape; it should capture tensors, and only those it needs. PyTorch: torch.autograd.Function
Var record(const Op& op, Tensor output,
           std::initializer_list<std::reference_wrapper<const Var>> inputs, Backward backward);
Var record(const Op& op, Tensor output, std::span<const Var> inputs, Backward backward);
/// The same for several outputs. `backward` runs once, when all of their gradients are complete.
Vars record_outputs(const Op& op, const std::vector<Tensor>& outputs, const Vars& inputs,
                    MultiBackward backward);

/// Records the ops of its thread while it lives. Without one, ops only compute.
/// PyTorch: torch.enable_grad(), with loss.backward()
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// Adds the gradient of `loss`, which has one element, to each parameter that it depends on.
  /// That finishes the tape: what it saved is freed on the way, and it records no more.
  void backward(const Var& loss);
  /// The same from an output of any shape, given the gradient of that output.
  void backward(const Var& output, const Tensor& gradient);

 private:
  friend struct detail::Access;
  struct Entry;
  void run_backward(const Var& output, const Tensor& gradient, std::optional<double> seed,
                    BackwardListener* listener);

  std::vector<Entry> entries_;
  std::uint64_t id_;
  bool finished_ = false;
  BackwardListener* listener_ = nullptr;  // during backward
  Tape* outer_;
};

/// Suspends the current tape while it lives. PyTorch: torch.no_grad()
class NoGrad {
 public:
  NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  std::uint64_t outer_;
};

}  // namespace reel
