// A thread takes a strip of right-hand sides through both triangles while it is in its cache.
#include "cpu/linalg/lu.h"
#include "cpu/linalg/team.h"

namespace reel::kernels {
namespace {

using namespace cpu;
using std::int64_t;

/// a x = b is L U y = R b with x = C Q y. For the transpose, R and C Q change places.
template <class T>
class Solver {
 public:
  Solver(const LuSolve& solve, int64_t index)
      : lu_(solve.factors, index),
        transposed_(solve.transposed),
        columns_(solve.x.size(-1)),
        b_(matrix_at<T>(solve.b, index)),
        x_(matrix_at<T>(solve.x, index)) {}

  void run(const Team<T>& team) const {
    if (columns_ == 1) return solve_vector(team.vectors());
    team.for_each_strip(columns_, lu_.n * lu_.n, [&](int64_t first, int64_t count, Strip<T> strip) {
      solve_strip(first, count, strip);
    });
  }

 private:
  /// The row of b or x that goes with a row of y.
  struct Counterpart {
    int64_t row;
    T scale;
  };
  Counterpart counterpart(int64_t i, bool reordered) const {
    if (reordered) return {lu_.order[i], lu_.column_scales[lu_.order[i]]};
    return {i, lu_.row_scales[i]};
  }

  // Columns [first, first + count) of the right-hand sides, padded with zeros to `width`.
  void load(int64_t first, int64_t count, T* y, int64_t width) const {
    for (int64_t i = 0; i < lu_.n; ++i, y += width) {
      const auto [row, scale] = counterpart(i, transposed_);
      if (b_ == nullptr) {
        std::fill_n(y, width, T(0));
        if (row >= first && row < first + count) y[row - first] = scale;
        continue;
      }
      const T* from = b_ + row * columns_ + first;
      for (int64_t j = 0; j < count; ++j) y[j] = from[j] * scale;
      std::fill(y + count, y + width, T(0));
    }
  }

  void store(int64_t first, int64_t count, const T* y, int64_t width) const {
    for (int64_t i = 0; i < lu_.n; ++i, y += width) {
      const auto [row, scale] = counterpart(i, !transposed_);
      T* to = x_ + row * columns_ + first;
      for (int64_t j = 0; j < count; ++j) to[j] = y[j] * scale + 0;  // -0 becomes 0
    }
  }

  void solve_vector(T* y) const {
    load(0, 1, y, 1);
    for (const Triangle<T>& triangle : lu_.to_solve(transposed_)) triangle.solve(y);
    store(0, 1, y, 1);
  }

  void solve_strip(int64_t first, int64_t count, Strip<T> strip) const {
    const auto [lower, upper] = lu_.to_solve(transposed_);
    load(first, count, strip.data, strip.width);
    strip.solve_negated(lower, /*zero_rows=*/b_ == nullptr ? first : 0);
    strip.solve_negated(upper);
    store(first, count, strip.data, strip.width);
  }

  Factors<T> lu_;
  bool transposed_;
  int64_t columns_;
  const T* b_;
  T* x_;
};

}  // namespace

int64_t workspace_bytes(const Cpu& cpu, const LuSolve& solve) { return team_bytes(cpu, solve.x); }

void run(const Cpu& cpu, const LuSolve& solve) {
  if (solve.x.numel() == 0) return;
  visit_floating(solve.x.dtype(), [&]<class T>(T) {
    Team<T>(cpu, solve.x)
        .for_each_matrix("solve", solve.x, [&](int64_t index, const Team<T>& team) {
          Solver<T>(solve, index).run(team);
        });
  });
}

}  // namespace reel::kernels
