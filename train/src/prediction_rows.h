#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "reel/core/tensor.h"

namespace reel {

/// Of the float64 matrices that Predictions holds.
using Row = std::span<double>;

inline Row row_of(const Tensor& matrix, std::int64_t row) {
  return {matrix.data<double>() + row * matrix.size(1), static_cast<std::size_t>(matrix.size(1))};
}

inline std::int64_t most_probable(Row row) { return std::ranges::max_element(row) - row.begin(); }

}  // namespace reel
