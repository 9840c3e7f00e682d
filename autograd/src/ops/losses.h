// What the losses share.
#pragma once

#include "reel/autograd/functional.h"
#include "reel/autograd/whole_batch.h"

#include "support.h"

namespace reel {

/// Broadcasting [N] against [N, 1] would give a plausible loss and a useless model.
inline void check_pair(std::string_view op, const Operand& input, const Var& target) {
  check_operands(op, {input, {"the target", target.value()}});
  check_shape(op, {"a target", target.value()}, input.value.shape());
}

inline void check_constant(std::string_view op, const Var& target) {
  if (target.requires_grad()) {
    fail("{}: there is no gradient for the target; pass its value() as a constant", op);
  }
}

/// Whether the forward pass can also make the gradient that a backward pass from it would ask for.
inline bool makes_gradient_at_once(const Var& x, Reduction reduction) {
  return x.requires_grad() && reduction != Reduction::none && x.value().numel() > 0;
}

/// What each of `count` losses counts for in the reduced one.
inline double scale_of(Reduction reduction, std::int64_t count) {
  return reduction == Reduction::mean ? 1 / static_cast<double>(count) : 1;
}

struct Reduced {
  Tensor loss;
  double scale;  ///< what each of the losses counts for in it
};

inline Reduced reduce_losses(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return {losses, 1};
  const double scale = scale_of(reduction, losses.numel());
  return {kernels::sum_to(losses, {}, scale), scale};
}

}  // namespace reel
