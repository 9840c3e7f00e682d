// A small network with a user's op and a residual connection.
#pragma once

#include <span>

#include "reel/autograd/ops.h"
#include "reel/autograd/tape.h"
#include "reel/nn/layers.h"

namespace reel::testing {

inline Var twice(const Var& x) {
  const Var y = Var(x.value()) * 2;
  return record("twice", y.value(), {x}, [](const Tensor& dy, std::span<const Gradient> inputs) {
    inputs[0].add((Var(dy) * 2).value());
  });
}

struct Block {
  nn::Linear first, second;
  explicit Block(const nn::Scope& scope)
      : first(scope / "first", 4, 3, {.bias = false}),
        second(scope / "second", 3, 4, {.bias = false}) {}
  Var operator()(const Var& x) const { return x + second(twice(first(x))); }
};

}  // namespace reel::testing
