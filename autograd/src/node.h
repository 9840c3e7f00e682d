#pragma once

#include <cstdint>
#include <memory>

#include "reel/autograd/tape.h"

namespace reel::detail {

/// Where one Var's gradient gathers. Nodes do not point at each other: the tape holds the graph,
/// so a long chain is freed in a loop.
struct Node {
  Shape shape;
  TensorOptions options;
  Tensor grad;
  bool written = false;  // else the next contribution overwrites
  Tensor left, right;  // if defined, a parameter's gradient is their product, which is not made yet

  Activation activation = Activation::none;  // in which the op that made it ends
  Tensor output;                             // kept for the gradient of that
  std::int64_t readers = 0;                  // ops on the tape
  bool all_masked = true;                    // the contributions to grad so far

  std::uint64_t tape = 0;  // that recorded it; 0 for a parameter
  Tensor value;            // a parameter's
  std::uint64_t version = 0;
  bool frozen = false;

  bool is_parameter() const { return tape == 0; }
  /// Makes that product, if there is one.
  void multiply_factors();
  void clear_gradient() {
    written = false;
    left = right = {};
  }
};

/// The private parts of Var, Gradient and Tape, for this layer alone.
struct Access {
  static const std::shared_ptr<Node>& node(const Var& var) { return var.node_; }
  static const std::shared_ptr<Node>& node(const Parameter& parameter) { return parameter.node_; }
  static Node& node(const Gradient& gradient) { return *gradient.node_; }
  static const std::shared_ptr<Node>& shared_node(const Gradient& gradient) {
    return gradient.node_;
  }
  static void attach(Var& var, std::shared_ptr<Node> node) {
    var.node_ = std::move(node);
    var.requires_grad_ = true;
  }
  /// A constant that shows a parameter's elements keeps its node, so that a change to them shows.
  static void watch_if_view(Var& constant, const Var& input) {
    if (input.node_ && constant.value_.is_alias_of(input.node_->value)) {
      constant.node_ = input.node_;
    }
  }

  static Gradient gradient_of(const Var& var) {
    Gradient gradient;
    gradient.node_ = var.node_;
    gradient.version_ = var.node_ ? var.node_->version : 0;
    gradient.required_ = var.requires_grad_;
    return gradient;
  }
  static bool is_stale(const Gradient& gradient) {
    return gradient.node_ && gradient.node_->version != gradient.version_;
  }

  /// Whether the ops of this thread go on a tape.
  static bool is_recording();
  /// Each that an op there has read, once.
  static std::vector<Parameter> parameters_on(const Tape& tape);
  static std::uint64_t id(const Tape& tape) { return tape.id_; }
  static auto& entries(Tape& tape) { return tape.entries_; }
  static void backward(Tape& tape, const Var& loss, double seed, BackwardListener* listener);
  static void backward(Tape& tape, const Var& output, const Tensor& gradient,
                       BackwardListener* listener) {
    tape.run_backward(output, gradient, {}, listener);
  }
};

}  // namespace reel::detail
