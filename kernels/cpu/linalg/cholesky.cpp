// Recursive Cholesky, by rows of the upper factor.
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "reel/kernels/factorisations.h"

#include "cpu/linalg/eigen.h"
#include "cpu/linalg/team.h"

namespace reel::kernels {
namespace {

using namespace cpu;
using std::int64_t;

template <class T>
class Factoriser {
 public:
  Factoriser(T* upper, int64_t n, const Team<T>& team) : upper_(upper), n_(n), team_(team) {}

  void factorise(const T* a) const {
    std::copy_n(a, n_ * n_, upper_);
    factorise_rows(0, n_);
    for (int64_t i = 0; i < n_; ++i) std::fill_n(at(i, 0), i, T(0));
  }

  // Judges `a` as it would be with ones on its diagonal, since scales cost no accuracy.
  void expect_regular(const T* a) const {
    T* roots = team_.vectors() + n_;
    for (int64_t i = 0; i < n_; ++i) roots[i] = std::sqrt(a[i * n_ + i]);
    T norm = 0;
    vectorized([=, &norm, n = n_] {
      for (int64_t i = 0; i < n; ++i) {
        const auto scaled = [=](int64_t j) { return std::abs(a[i * n + j]) / roots[j]; };
        norm = std::max(norm, fold(n, T(0), scaled, std::plus()) / roots[i]);
      }
    });
    const Triangle<T> upper{.matrix = {upper_, n_, 1}, .size = n_, .lower = false};
    cpu::expect_regular<T>(n_, norm, team_.vectors(), [&](T* x, bool) {
      std::transform(x, x + n_, roots, x, std::multiplies());
      upper.transposed().solve(x);
      upper.solve(x);
      std::transform(x, x + n_, roots, x, std::multiplies());
    });
  }

 private:
  T* at(int64_t row, int64_t column) const { return upper_ + row * n_ + column; }

  // All earlier rows have been eliminated from these.
  void factorise_rows(int64_t first, int64_t rows) const {
    if (rows <= leaf_rows) {
      const int64_t done = Panel<T>{at(first, first), rows, n_ - first, n_}.factorise_cholesky();
      if (done == rows) return;
      throw Defect(
          fmt::format("is not positive definite: its leading {0}x{0} part is singular or "
                      "indefinite",
                      first + done + 1));
    }
    const int64_t top = first_half(rows);
    factorise_rows(first, top);
    team_.for_each_strip(rows - top, top * (n_ - first),
                         [&](int64_t row, int64_t count, Strip<T> strip) {
                           eliminate(first, top, first + top + row, count, strip);
                         });
    factorise_rows(first + top, rows - top);
  }

  // Eliminates the factorised rows [first, first + depth) from the rows [row, row + count).
  void eliminate(int64_t first, int64_t depth, int64_t row, int64_t count, Strip<T> strip) const {
    for (int64_t k = 0; k < depth; ++k) {
      std::transform(at(first + k, row), at(first + k, row + count), strip.row(k), std::negate());
    }
    BlockedGemm<T>{.c = at(row, row),
                   .c_stride = n_,
                   .a = {strip.data, 1, strip.width},
                   .b = {at(first, row), n_, 1},
                   .rows = count,
                   .columns = n_ - row,
                   .depth = depth,
                   .accumulate = true}
        .run(strip.scratch);
  }

  T* upper_;
  int64_t n_;
  const Team<T>& team_;
};

}  // namespace

int64_t workspace_bytes(const Cpu& cpu, const Cholesky& cholesky) {
  return team_bytes(cpu, cholesky.a);
}

void run(const Cpu& cpu, const Cholesky& cholesky) {
  visit_floating(cholesky.a.dtype(), [&]<class T>(T) {
    const auto factorise = [&](int64_t index, const Team<T>& team) {
      const T* a = matrix_at<T>(cholesky.a, index);
      const Factoriser<T> factoriser(matrix_at<T>(cholesky.upper, index), cholesky.a.size(-1),
                                     team);
      factoriser.factorise(a);
      factoriser.expect_regular(a);
    };
    Team<T>(cpu, cholesky.a).for_each_matrix("cholesky", cholesky.a, factorise);
  });
}

}  // namespace reel::kernels
