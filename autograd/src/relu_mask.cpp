#include "relu_mask.h"

#include "node.h"

namespace reel {
namespace {

using detail::Access;

thread_local bool is_dy_masked = false;

}  // namespace

Var ending_in(Activation activation, Var y) {
  if (y.requires_grad()) Access::node(y)->follows_relu = activation == Activation::relu;
  return y;
}

bool follows_relu(const Var& x) { return x.requires_grad() && Access::node(x)->follows_relu; }

void note_masked(const Gradient& gradient) { --Access::node(gradient).unmasked_parts; }

Activation left_to_undo(Activation activation) {
  return is_dy_masked ? Activation::none : activation;
}

void detail::begin_backward_of(const Node& output) { is_dy_masked = output.unmasked_parts == 0; }

}  // namespace reel
