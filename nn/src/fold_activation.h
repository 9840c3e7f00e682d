#pragma once

#include <functional>

#include "reel/nn/layers.h"

namespace reel::nn {

/// Has a linear layer apply the function itself, if it can. Returns what is left to apply.
inline Layer fold_into(Linear::Options& options, const Layer& function) {
  using Plain = Var (*)(const Var&);
  const auto* plain = function.target<Plain>();
  for (const auto& [known, activation] : {std::pair<Plain, Activation>{relu, Activation::relu},
                                          {silu, Activation::silu},
                                          {gelu, Activation::gelu},
                                          {gelu_tanh, Activation::gelu_tanh}}) {
    if (plain == nullptr || *plain != known) continue;
    options.activation = activation;
    return std::identity();
  }
  return function;
}

/// The layer, and then the function.
inline Layer with_activation(Linear linear, const Layer& function) {
  const Layer rest = fold_into(linear.options, function);
  return Sequential{linear, rest};
}

}  // namespace reel::nn
