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

/// Contiguous, or undefined if `tensor` is.
Tensor contiguous_if_defined(const Tensor& tensor);

/// [N, C, ...] with its channels last in memory.
Tensor channels_last(const Tensor& tensor);
Tensor empty_channels_last(const Shape& shape, TensorOptions options);
/// A channels-last [N, C, ...] seen as [N * ..., C].
Tensor channel_rows(const Tensor& tensor);

/// dy.through_activation(), dense in `order`, as the op's output is. On the way it adds the
/// gradient of the bias, which runs along the last dimension in that order.
Tensor through_activation_and_bias(OutputGradient& dy, const Gradient& bias, const Dims& order);

/// The int64 indices, contiguous. One that is not below `count` is an error, on a GPU too.
Tensor checked_indices(std::string_view op, const Operand& indices, std::int64_t count);

/// What dropout needs of a draw. Its key is undefined if nothing is dropped.
struct DropoutDraw {
  Tensor key;
  std::uint32_t threshold = 0;  ///< an element goes if its random word is below this
  double scale = 1;             ///< of the others
};
/// Checks the arguments, and moves the step on.
DropoutDraw draw_dropout(std::string_view op, const Tensor& x, double p, RandomStream stream,
                         const DropoutOptions& options);

/// As an attribute.
inline Dims dims_of(Size2d size) { return {size.height, size.width}; }

}  // namespace reel
