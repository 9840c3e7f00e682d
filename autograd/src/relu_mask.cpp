#include "relu_mask.h"

#include <utility>

#include "node.h"

namespace reel {
namespace {

using detail::Access;

thread_local detail::Node* output_in_hand = nullptr;

}  // namespace

Var ending_in(Activation activation, Var y) {
  if (y.requires_grad()) Access::node(y)->follows_relu = activation == Activation::relu;
  return y;
}

bool follows_relu(const Var& x) { return x.requires_grad() && Access::node(x)->follows_relu; }

void note_masked(const Gradient& gradient) { --Access::node(gradient).unmasked_parts; }

Activation left_to_undo(Activation activation) {
  return output_in_hand->unmasked_parts == 0 ? Activation::none : activation;
}

Var keeping_output(Activation activation, Var y) {
  if (y.requires_grad() && activation != Activation::none) Access::node(y)->kept_output = y.value();
  return ending_in(activation, std::move(y));
}

Tensor kept_output() { return std::exchange(output_in_hand->kept_output, {}); }

void release_input(const Gradient& gradient) {
  if (detail::Node& node = Access::node(gradient); node.readers == 1) node.kept_output = {};
}

void detail::begin_backward_of(Node& output) { output_in_hand = &output; }

}  // namespace reel
