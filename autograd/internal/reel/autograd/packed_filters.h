// Convolution with a weight that does not change.
#pragma once

#include <map>

#include "reel/autograd/functional.h"

namespace reel {

/// One weight as the CPU's methods read it, by size in bytes.
using PackedFilters = std::map<std::int64_t, Tensor>;

/// These pack the weight unless `kept` has it.
Var convolve_packed(const Var& x, const Var& weight, const Var& bias, Conv1dOptions options,
                    PackedFilters* kept);
Var convolve_packed(const Var& x, const Var& weight, const Var& bias, Conv2dOptions options,
                    PackedFilters* kept);

}  // namespace reel
