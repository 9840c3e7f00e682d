// What the op families share.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "reel/autograd/checks.h"
#include "reel/autograd/functional.h"
#include "reel/autograd/tape.h"
#include "reel/core/fail.h"
#include "reel/core/holds.h"
#include "reel/core/layout.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/tensors.h"

#include "relu_mask.h"

namespace reel {

using Gradients = std::span<const Gradient>;

/// Like check_operands, for ops that take any dtype.
void check_alike(std::string_view op, std::initializer_list<Operand> operands);

/// A tensor of no dimensions, with the options of `like`. An error if the dtype cannot hold it.
Var scalar_like(std::string_view op, const Var& like, double value);

/// `value` if the gradient of `input` will be asked for; else nothing is kept alive.
inline Tensor keep_for(const Var& input, const Tensor& value) {
  return input.requires_grad() ? value : Tensor();
}

/// An op's output if its fused activation needs it for the gradient.
inline Tensor keep_for(Activation activation, const Tensor& y) {
  return activation == Activation::none ? Tensor() : y;
}

/// The gradient before a fused activation, from the one after it and the output.
Tensor before_activation(Activation activation, const Tensor& dy, const Tensor& y);

/// Contiguous, or undefined if `tensor` is.
Tensor contiguous_if_defined(const Tensor& tensor);

/// [N, C, ...] with its channels last in memory.
Tensor channels_last(const Tensor& tensor);
Tensor empty_channels_last(const Shape& shape, TensorOptions options);
/// A channels-last [N, C, ...] seen as [N * ..., C].
Tensor channel_rows(const Tensor& tensor);

/// before_activation(), dense in `order`. On the way it adds the gradient of the bias, which runs
/// along the last dimension in that order. `y` lies in that order too.
Tensor before_bias(const Gradient& bias, Activation activation, const Tensor& dy, const Tensor& y,
                   const Dims& order);

}  // namespace reel
