#pragma once

#include <array>
#include <cstdint>

#include "reel/kernels/factorisations.h"

#include "cpu/linalg/batch.h"
#include "cpu/linalg/triangle.h"

namespace reel::kernels::cpu {

/// One matrix of a batch of LuFactors.
template <class T>
struct Factors {
  Factors(const LuFactors& batch, std::int64_t index)
      : n(batch.triangles.size(-1)),
        triangles(matrix_at<T>(batch.triangles, index)),
        row_scales(matrix_at<T>(batch.scales, index)),
        column_scales(row_scales + n),
        order(matrix_at<std::int64_t>(batch.order, index)) {}

  T* row(std::int64_t i) const { return triangles + i * n; }
  Triangle<T> lower() const { return {.matrix = {triangles, n, 1}, .size = n, .lower = true}; }
  Triangle<T> upper() const {
    return {.matrix = {triangles, n, 1}, .size = n, .lower = false, .unit_diagonal = true};
  }
  /// Of L U, or of its transpose, in the order in which a solver needs them.
  std::array<Triangle<T>, 2> to_solve(bool transposed) const {
    if (transposed) return {upper().transposed(), lower().transposed()};
    return {lower(), upper()};
  }

  std::int64_t n;
  T* triangles;
  T* row_scales;
  T* column_scales;
  std::int64_t* order;
};

}  // namespace reel::kernels::cpu
