#pragma once

#include <span>

#include "reel/autograd/checks.h"
#include "reel/autograd/tape.h"
#include "reel/kernels/map.h"

namespace reel {

/// Applies a function to each element, as a differentiable op on any device:
///
///     struct Cube {
///       template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * x * x; }
///       template <class T> REEL_HOST_DEVICE T derivative(T x) const { return 3 * x * x; }
///     };
///
/// If the derivative follows from the output, define output_derivative(y) instead: the tape then
/// lets go of the input. Include <reel/extend.h>, which has the kernels.
template <class Function>
Var elementwise(const Op& op, Function function, const Var& x) {
  using Chain = kernels::GradientOf<Function>;
  check_operands(op.name, {{"the input", x.value()}});
  const Tensor y = kernels::map(function, x.value());
  const Tensor& kept = Chain::takes_output ? y : x.value();
  return record(op, y, {x}, [function, kept](const Tensor& dy, std::span<const Gradient> inputs) {
    inputs[0].add(kernels::map(Chain{function}, dy, kept));
  });
}

}  // namespace reel
