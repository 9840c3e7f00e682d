#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "reel/autograd/var.h"

namespace reel {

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

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Node> node_;
  std::uint64_t version_ = 0;  // of a parameter, when the op read it
  bool required_ = false;      // likewise
};

/// Gets the gradient of an op's output, and one Gradient for each input, in order.
using Backward = std::function<void(const Tensor& dy, std::span<const Gradient> inputs)>;

/// Makes an op's result. If a tape is current and an input needs a gradient, `backward` goes on
/// the tape; it should capture tensors, and only those it needs.
Var record(std::string_view op, Tensor output,
           std::initializer_list<std::reference_wrapper<const Var>> inputs, Backward backward);
Var record(std::string_view op, Tensor output, std::span<const Var> inputs, Backward backward);

/// Records the ops of its thread while it lives. Without one, ops only compute.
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

  std::vector<Entry> entries_;
  std::uint64_t id_;
  bool finished_ = false;
  Tape* outer_;
};

/// Suspends the current tape while it lives.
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
