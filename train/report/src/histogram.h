#pragma once

#include <optional>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

/// Buckets of one width from `low` to `high`; a single one if those are equal.
struct Histogram {
  double low = 0, high = 0;
  double count = 0, sum = 0, sum_of_squares = 0;
  std::vector<double> buckets;

  double right_edge(std::size_t bucket) const;
};

/// Of the finite values of a dense floating-point tensor; none if it has none. For a large tensor
/// everything is estimated from a fixed sample. It takes no memory from the context.
std::optional<Histogram> histogram_of(const Tensor& dense);

}  // namespace reel
