// Recursive LU. Matrices are row-major, so it halves the rows and pivots among the columns.
#include "cpu/linalg/lu.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "cpu/linalg/eigen.h"
#include "cpu/linalg/team.h"

namespace reel::kernels {
namespace {

using namespace cpu;
using std::int64_t;

// The power of two that brings `magnitude` near one. It is never a denormal, nor is its inverse.
template <class T>
T scale_for(T magnitude) {
  constexpr int most = std::numeric_limits<T>::max_exponent - 2;
  return magnitude == 0 ? 1 : std::ldexp(T(1), -std::clamp(std::ilogb(magnitude), -most, most));
}

template <class T>
class Factoriser {
 public:
  Factoriser(const Factors<T>& lu, const Team<T>& team)
      : lu_(lu), n_(lu.n), team_(team), swaps_(team.indices()) {}

  void factorise(const T* a) {
    vectorized([lu = lu_, a] { equilibrate(lu, a); });
    vectorized([this] { scale_columns_and_take_norm(); });
    factorise_rows(0, n_);
    std::iota(lu_.order, lu_.order + n_, 0);
    apply_swaps(lu_.order, 0, n_);
  }

  void expect_regular() const {
    cpu::expect_regular<T>(n_, norm_, team_.vectors(), [&](T* x, bool transposed) {
      for (const Triangle<T>& triangle : lu_.to_solve(transposed)) triangle.solve(x);
    });
  }

  struct Determinant {
    double mantissa = 1;
    int64_t exponent = 0;
  };
  Determinant determinant() const {
    Determinant result;
    for (int64_t i = 0; i < n_; ++i) {
      int exponent = 0;
      const double pivot = swaps_[i] == i ? lu_.row(i)[i] : -lu_.row(i)[i];
      result.mantissa = std::frexp(result.mantissa * pivot, &exponent);
      result.exponent +=
          exponent - std::ilogb(lu_.row_scales[i]) - std::ilogb(lu_.column_scales[i]);
    }
    return result;
  }

 private:
  // Copies `a` with its rows scaled, and chooses the scales of the columns.
  static void equilibrate(const Factors<T>& lu, const T* a) {
    const int64_t n = lu.n;
    T* largest = lu.column_scales;
    std::fill_n(largest, n, T(0));
    for (int64_t i = 0; i < n; ++i, a += n) {
      const T scale = lu.row_scales[i] = scale_for(largest_magnitude(a, n));
      T* row = lu.row(i);
      REEL_INDEPENDENT
      for (int64_t j = 0; j < n; ++j) {
        row[j] = a[j] * scale;
        largest[j] = std::abs(row[j]) > largest[j] ? std::abs(row[j]) : largest[j];
      }
    }
    std::transform(largest, largest + n, lu.column_scales, scale_for<T>);
  }

  void scale_columns_and_take_norm() {
    const int64_t n = n_;
    const T* scales = lu_.column_scales;
    T* sums = team_.vectors();
    std::fill_n(sums, n, T(0));
    for (int64_t i = 0; i < n; ++i) {
      T* row = lu_.row(i);
      REEL_INDEPENDENT
      for (int64_t j = 0; j < n; ++j) {
        row[j] *= scales[j];
        sums[j] += std::abs(row[j]);
      }
    }
    norm_ = largest_magnitude(sums, n);
  }

  template <class Element>
  void apply_swaps(Element* row, int64_t first, int64_t count) const {
    for (int64_t k = first; k < first + count; ++k) std::swap(row[k], row[swaps_[k]]);
  }

  // All earlier rows have been eliminated from these.
  void factorise_rows(int64_t first, int64_t rows) const {
    if (rows <= leaf_rows) {
      Panel<T>{lu_.row(first) + first, rows, n_ - first, n_}.factorise_lu(swaps_ + first);
      for (int64_t k = first; k < first + rows; ++k) swaps_[k] += first;
      return;
    }
    const int64_t top = first_half(rows);
    const int64_t middle = first + top;
    const int64_t bottom = rows - top;
    factorise_rows(first, top);
    team_.for_each_strip(bottom, top * (n_ - first),
                         [&](int64_t row, int64_t count, Strip<T> strip) {
                           eliminate(first, top, middle + row, count, strip);
                         });
    factorise_rows(middle, bottom);
    constexpr int64_t swap_cost = 32;
    team_.for_each_strip(top, swap_cost * bottom, [&](int64_t row, int64_t count, Strip<T>) {
      for (int64_t i = 0; i < count; ++i) apply_swaps(lu_.row(first + row + i), middle, bottom);
    });
  }

  // Eliminates the factorised rows [first, first + depth) from the rows [row, row + count). Their
  // part of L is made in the strip, transposed and negated.
  void eliminate(int64_t first, int64_t depth, int64_t row, int64_t count, Strip<T> strip) const {
    for (int64_t i = 0; i < count; ++i) apply_swaps(lu_.row(row + i), first, depth);
    const auto for_each_pair = [&, block = lu_.row(row) + first, n = n_](const auto& visit) {
      for (int64_t left = 0; left < depth; left += leaf_rows) {  // depth is a multiple
        for (int64_t i = 0; i < count; ++i) {
          for (int64_t j = left; j < left + leaf_rows; ++j)
            visit(block[i * n + j], strip.row(j)[i]);
        }
      }
    };
    if (count < strip.width) std::fill_n(strip.data, depth * strip.width, T(0));
    for_each_pair([](T in_matrix, T& in_strip) { in_strip = in_matrix; });
    strip.solve_negated(lu_.upper().block(first, depth).transposed());
    for_each_pair([](T& in_matrix, T in_strip) { in_matrix = -in_strip; });

    const int64_t column = first + depth;
    BlockedGemm<T>{.c = lu_.row(row) + column,
                   .c_stride = n_,
                   .a = {strip.data, 1, strip.width},
                   .b = {lu_.row(first) + column, n_, 1},
                   .rows = count,
                   .columns = n_ - column,
                   .depth = depth,
                   .accumulate = true}
        .run(strip.scratch);
  }

  Factors<T> lu_;
  int64_t n_;
  const Team<T>& team_;
  int64_t* swaps_;
  double norm_ = 0;  // the 1-norm of the scaled matrix
};

template <class T>
void factorise(const Lu& lu, int64_t index, const Team<T>& team) {
  Factoriser<T> factoriser(Factors<T>(lu.factors, index), team);
  factoriser.factorise(matrix_at<T>(lu.a, index));
  const auto [mantissa, exponent] = factoriser.determinant();
  if (lu.needs != Lu::Needs::nothing) {
    if (mantissa == 0) throw Defect("is singular");
    factoriser.expect_regular();
  }
  if (lu.needs == Lu::Needs::positive_determinant && mantissa < 0) {
    throw Defect("has a negative determinant; slogdet() gives its sign and its magnitude");
  }
  lu.determinant.data<T>()[index] = mantissa == 0 ? 0 : T(std::scalbln(mantissa, exponent));
  lu.sign.data<T>()[index] = mantissa < 0 ? -1 : 1;
  // With a mantissa from one up, a determinant of one has a logarithm of exactly zero.
  lu.logarithm.data<T>()[index] =
      T(std::log(2 * std::abs(mantissa)) + double(exponent - 1) * std::numbers::ln2);
}

}  // namespace

int64_t workspace_bytes(const Cpu& cpu, const Lu& lu) { return team_bytes(cpu, lu.a); }

void run(const Cpu& cpu, const Lu& lu) {
  visit_floating(lu.a.dtype(), [&]<class T>(T) {
    Team<T>(cpu, lu.a).for_each_matrix(
        lu.op, lu.a, [&](int64_t index, const Team<T>& team) { factorise(lu, index, team); });
  });
}

}  // namespace reel::kernels
