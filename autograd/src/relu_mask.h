// A ReLU's gradient is its output's, zeroed where the output is zero: masked. The op after the ReLU
// can often mask as it writes that gradient. If all such ops do, the ReLU needs no pass of its own.
#pragma once

#include "reel/autograd/tape.h"
#include "reel/kernels/activation.h"

namespace reel {

/// `y`, noted as the output of `activation`.
Var ending_in(Activation activation, Var y);

/// Whether `x` is a ReLU's output, and needs a gradient.
bool follows_relu(const Var& x);

/// Says that what was last added to `gradient` was masked.
void note_masked(const Gradient& gradient);

/// For the backward function of an op that is ending_in(activation): what dy has yet to go through.
Activation left_to_undo(Activation activation);

// A ReLU's output may then be dead before the gradient that replaces it is made.

/// Like ending_in(), but the tape keeps the output, which the backward function must not capture.
Var keeping_output(Activation activation, Var y);
/// Hands it to that backward function. It may be undefined if left_to_undo() is none.
Tensor kept_output();
/// For an op that will mask without reading its input: frees that, unless other ops have read it.
void release_input(const Gradient& gradient);

namespace detail {
/// The tape calls this before each backward function.
void begin_backward_of(Node& output);
}  // namespace detail

}  // namespace reel
