#include "cpu/linalg/triangle.h"

#include <cmath>
#include <functional>
#include <limits>

#include <fmt/format.h>

#include "cpu/gemm/blocked.h"
#include "cpu/linalg/batch.h"

namespace reel::kernels::cpu {
namespace {

// Substitutes by whichever of rows and columns are runs in memory.
template <class T>
void substitute(const Triangle<T>& triangle, T* x) {
  const std::int64_t n = triangle.size;
  const bool by_rows = triangle.matrix.column_stride == 1;
  for (std::int64_t step = 0; step < n; ++step) {
    const std::int64_t i = triangle.lower ? step : n - 1 - step;
    const T* diagonal = triangle.matrix.from(i, i).data;
    const T pivot = triangle.unit_diagonal ? 1 : *diagonal;
    const bool before_diagonal = triangle.lower == by_rows;
    const std::int64_t count = before_diagonal ? i : n - 1 - i;
    const T* run = before_diagonal ? diagonal - i : diagonal + 1;
    T* others = before_diagonal ? x : x + i + 1;
    if (by_rows) {
      x[i] -= fold(count, T(0), [=](std::int64_t j) { return run[j] * others[j]; }, std::plus());
      x[i] /= pivot;
    } else {
      const T solved = x[i] /= pivot;
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < count; ++j) others[j] -= run[j] * solved;
    }
  }
}

template <class T>
void solve_leaf_negated(const Triangle<T>& triangle, const Strip<T>& strip) {
  // Tells the compiler that vectors leave no remainder.
  const std::int64_t width = strip.width & -Strip<T>::width_unit;
  const std::int64_t n = triangle.size;
  for (std::int64_t step = 0; step < n; ++step) {
    const std::int64_t i = triangle.lower ? step : n - 1 - step;
    const std::int64_t first_solved = triangle.lower ? 0 : i + 1;
    const T divisor = triangle.unit_diagonal ? -1 : -*triangle.matrix.from(i, i).data;
    T* row = strip.row(i);
    for (std::int64_t j = first_solved; j < first_solved + step; ++j) {
      const T factor = *triangle.matrix.from(i, j).data;
      const T* solved = strip.row(j);
      REEL_INDEPENDENT
      for (std::int64_t c = 0; c < width; ++c) row[c] += factor * solved[c];
    }
    for (std::int64_t c = 0; c < width; ++c) row[c] /= divisor;
  }
}

}  // namespace

template <class T>
void Triangle<T>::solve(T* x) const {
  vectorized([triangle = *this, x] { substitute(triangle, x); });
}

template <class T>
void Strip<T>::solve_negated(const Triangle<T>& triangle, std::int64_t zero_rows) const {
  if (triangle.size <= leaf_rows) {
    return vectorized([triangle, strip = *this] { solve_leaf_negated(triangle, strip); });
  }
  // The half that depends on nothing comes first.
  const std::int64_t early_rows = first_half(triangle.size);
  const std::int64_t late_rows = triangle.size - early_rows;
  const std::int64_t early = triangle.lower ? 0 : late_rows;
  const std::int64_t late = triangle.lower ? early_rows : 0;

  // Only whole halves are skipped: other cuts would make a column's bits depend on its strip.
  if (zero_rows >= early_rows) {
    return from(late).solve_negated(triangle.block(late, late_rows), zero_rows - early_rows);
  }
  from(early).solve_negated(triangle.block(early, early_rows), zero_rows);
  BlockedGemm<T>{.c = row(late),
                 .c_stride = width,
                 .a = triangle.matrix.from(late, early),
                 .b = {row(early), width, 1},
                 .rows = late_rows,
                 .columns = width,
                 .depth = early_rows,
                 .accumulate = true}
      .run(scratch);
  from(late).solve_negated(triangle.block(late, late_rows));
}

// One round of Hager's method finds a large column of the inverse. Near singularity the inverse
// has nearly rank one, and that column is the largest.
template <class T>
void expect_regular(std::int64_t n, double norm, T* x, FunctionRef<void(T*, bool)> solve) {
  if (n == 0) return;
  // No vector of small integers is orthogonal to this start.
  for (std::int64_t i = 0; i < n; ++i) x[i] = std::sin(float(i + 1));
  solve(x, false);
  for (std::int64_t i = 0; i < n; ++i) x[i] = x[i] < 0 ? -1 : 1;
  solve(x, true);
  const T* largest = std::max_element(x, x + n, [](T a, T b) { return std::abs(a) < std::abs(b); });
  for (std::int64_t i = 0; i < n; ++i) x[i] = x + i == largest ? 1 : 0;
  solve(x, false);

  const double condition = norm * sum_of(n, [=](std::int64_t i) { return std::abs(x[i]); });
  if (condition * std::numeric_limits<T>::epsilon() < 1) return;
  if (!std::isfinite(condition)) throw Defect("is singular");
  throw Defect(
      fmt::format("is singular to the precision of {}: its condition number is about {:.0e}",
                  to_string(dtype_of<T>()), condition));
}

template struct Triangle<float>;
template struct Triangle<double>;
template struct Strip<float>;
template struct Strip<double>;
template void expect_regular(std::int64_t, double, float*, FunctionRef<void(float*, bool)>);
template void expect_regular(std::int64_t, double, double*, FunctionRef<void(double*, bool)>);

}  // namespace reel::kernels::cpu
