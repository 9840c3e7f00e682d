// One run of a case, forward and backward, with its operands laid out in a chosen way.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reel/kernels/layouts.h"

#include "cases.h"

namespace reel::testing {

/// Values in row-major order.
struct Values {
  Shape shape;
  std::vector<double> elements;
};

/// A case's numbers. They are all exact in float32, so that both dtypes see the same problem.
struct Problem {
  std::vector<Values> inputs;
  Values dy;
};

struct Outcome {
  Values y;
  std::vector<Values> gradients;  ///< one for each input; without elements for a constant
};

using checks::Layout;

enum class Repeat : std::uint8_t {
  once,
  twice_on_one_tape,  ///< the output is the sum of two uses
  on_two_tapes,
  after_zero_grad,  ///< on two tapes, the first of which must leave no trace
};

struct Trial {
  DType dtype = DType::float32;
  Device device = {};
  /// For each input and then for the output's gradient. Those left out are packed.
  std::vector<Layout> layouts = {};
  Repeat repeat = Repeat::once;
  /// The only variable that gets a gradient, or -1 for all.
  int only = -1;
};

/// On a dry-run device the outcome has shapes, but no elements.
Outcome run_trial(const Case& op_case, const Problem& problem, const Trial& trial);

/// Fills the current context's pool with as many blocks of NaN as the trial will take, and
/// returns the memory that a dry run of it used at its peak.
std::int64_t poison_pool(const Case& op_case, const Problem& problem, const Trial& trial);

/// Without any kernel. The gaps of the layout hold NaN, or -1 among indices.
Tensor make_tensor(const Values& values, TensorOptions options, Layout layout = Layout::packed);

}  // namespace reel::testing
