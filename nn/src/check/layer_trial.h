// One run of a layer, forward and backward, under chosen conditions.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/kernels/layouts.h"
#include "reel/nn/model.h"

namespace reel::checks {

using ModelMaker = std::function<nn::Model(const Shape& sample, nn::ModelOptions)>;
/// Arrays in row-major order, by name.
using Arrays = std::map<std::string, std::vector<double>>;

/// Among Arrays, beside the parameters.
inline constexpr const char* input_name = "the input";

/// A case's numbers. They are exact in float32, so that both dtypes see the same problem.
struct Problem {
  ModelMaker make;
  std::uint64_t seed = 0;
  bool training = true;
  Shape input, output;
  bool takes_indices = false;
  Arrays variables;  ///< the input and the parameters
  std::vector<double> dy;
};

/// With parameters that are moved off their first values, whose ones and zeros hide mistakes.
/// Throws if the layer refuses the shape.
Problem draw_problem(const ModelMaker& make, const Shape& input, bool training,
                     const nn::Init& inputs, std::uint64_t seed);

enum class Calls : std::uint8_t {
  forward_only,
  once,
  twice_apart,  ///< the host adds the two gradients
  twice_on_one_tape,
  twice_on_two_tapes,
};

struct Trial {
  DType dtype = DType::float64;
  Device device = {};
  Layout x = Layout::packed, dy = Layout::packed;
  Calls calls = Calls::once;
  int threads = 1;
  bool scrambles_tasks = false;
  /// Every block that the layer takes starts as NaN.
  bool poisons_memory = false;
  /// Each tensor has an allocation of its own, whose ends a memory checker knows.
  bool exact_memory = false;
};

/// A dry run has no values.
struct Outcome {
  Shape shape;
  std::vector<double> y;
  Arrays gradients;  ///< of all variables that are not frozen
  std::int64_t peak_bytes = 0;
};

/// With a model and a context of its own. Throws if the layer changes its operands.
Outcome run_trial(const Problem& problem, const Trial& trial);

}  // namespace reel::checks
