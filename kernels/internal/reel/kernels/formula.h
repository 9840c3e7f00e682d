#pragma once

#include "reel/kernels/map.h"
#include "reel/kernels/math.h"

namespace reel::kernels {

using Takes = detail::Signature::Takes;

/// The base of reel's own formulas. Each header of them ends in a list, which cpu/map_*.cpp and
/// cuda/map_*.cu instantiate: so no op's file needs nvcc.
template <int Inputs, Takes Dtypes = Takes::floats>
struct Formula {
  static constexpr int inputs = Inputs;
  static constexpr detail::Signature signature{.takes = Dtypes};
};

}  // namespace reel::kernels
