#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// The largest of sign * in over each of `parts` stretches of the middle dimension, as
/// math::beats chooses it. All but the last stretch have `stretch` rows; none is empty.
struct Extreme {
  Tensor values;  // [outer, parts, inner], contiguous
  Tensor places;  // int64, like values: the row that won; may be undefined
  Tensor in;      // [outer, count, inner], contiguous
  Tensor names;   // int64, like in: what `places` gets instead of the row; may be undefined
  std::int64_t stretch;
  double sign;
};
void run(const Cpu&, const Extreme&);
void run(const Cuda&, const Extreme&);

struct Extremes {
  Tensor values, places;  // [outer, 1, inner]
};
/// Over the whole middle dimension, which is not empty, of a contiguous [outer, count, inner].
Extremes find_extremes(const Tensor& in, double sign, bool with_places);

}  // namespace reel::kernels
