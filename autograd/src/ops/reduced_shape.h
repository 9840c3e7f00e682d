#pragma once

#include <array>
#include <string_view>

#include "reel/autograd/ops.h"

namespace reel {

/// The shapes of a reduction, checked.
struct ReducedShape {
  ReducedShape(std::string_view op, const Shape& shape, const Axes& axes, bool keepdim);

  std::array<bool, Shape::max_rank> reduces{};
  Dims dims;               // the reduced ones, in order
  Shape kept;              // with ones for the reduced dimensions
  Shape result;            // `kept`, or without those dimensions
  std::int64_t count = 1;  // of the elements behind each result
};

}  // namespace reel
