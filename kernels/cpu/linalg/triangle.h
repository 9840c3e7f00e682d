// Triangular systems, on which LU, Cholesky and their solvers are built.
#pragma once

#include <cstdint>

#include "reel/kernels/cpu.h"

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// Recursions end at this many rows; all that is larger is a matrix product.
constexpr std::int64_t leaf_rows = 16;

/// Where a recursion cuts more than leaf_rows rows in two.
constexpr std::int64_t first_half(std::int64_t rows) { return round_up(rows / 2, leaf_rows); }

/// One triangle of a square matrix; the other is not read.
template <class T>
struct Triangle {
  Matrix<const T> matrix;
  std::int64_t size;
  bool lower;
  bool unit_diagonal = false;

  Triangle transposed() const { return {matrix.transposed(), size, !lower, unit_diagonal}; }
  /// The part on the diagonal that starts at [first, first].
  Triangle block(std::int64_t first, std::int64_t rows) const {
    return {matrix.from(first, first), rows, lower, unit_diagonal};
  }

  /// x = inverse(triangle) x
  void solve(T* x) const;
};

/// Right-hand sides that one thread keeps in its cache: [rows][width]. A column's bits do not
/// depend on which others share its strip.
template <class T>
struct Strip {
  static constexpr std::int64_t width_unit = 16;
  static constexpr std::int64_t most_width = 128;

  T* data;
  std::int64_t width;  // a multiple of width_unit
  T* scratch;          // for a BlockedGemm

  T* row(std::int64_t i) const { return data + i * width; }
  Strip from(std::int64_t i) const { return {row(i), width, scratch}; }

  /// strip = -inverse(triangle) strip. Products can only add, and this sign lets them.
  /// Under a lower triangle, leading rows that are known to be zero are skipped.
  void solve_negated(const Triangle<T>& triangle, std::int64_t zero_rows = 0) const;
};

/// Throws a Defect if a matrix is singular to the precision of T: if its condition number in the
/// 1-norm passes 1 / epsilon. `solve(x, transposed)` applies the inverse to x, [n], in place.
template <class T>
void expect_regular(std::int64_t n, double norm, T* x, FunctionRef<void(T*, bool)> solve);

}  // namespace reel::kernels::cpu
