// Inputs are made regular, or positive definite, by ops that the cases then include.
#include "reel/autograd/linalg.h"

#include <numbers>

#include "family.h"

namespace reel::testing {
namespace {

using ref::Array;
using ref::Index;

int64_t rows_of(const Array& a) { return a.shape[a.shape.size() - 2]; }
int64_t columns_of(const Array& a) { return a.shape[a.shape.size() - 1]; }

Array transposed(const Array& a) {
  Dims order = ref::all_dims(a.shape);
  std::iter_swap(order.end() - 2, order.end() - 1);
  return ref::permute(a, order);
}

Array band(const Array& a, int64_t lowest, int64_t highest) {
  Array y = a;
  ref::for_each_index(a.shape, [&](const Index& at) {
    const int64_t diagonal = at[at.size() - 1] - at[at.size() - 2];
    if (diagonal < lowest || diagonal > highest) y[at] = 0;
  });
  return y;
}

Array diagonal_of(const Array& a, int64_t offset) {
  const int64_t top = std::max<int64_t>(-offset, 0);
  const int64_t left = std::max<int64_t>(offset, 0);
  Shape shape(std::span(a.shape.begin(), a.shape.size() - 2));
  shape.push_back(std::max<int64_t>(std::min(rows_of(a) - top, columns_of(a) - left), 0));
  Array y(shape);
  ref::for_each_index(shape, [&](const Index& at) {
    Index from = at;
    from[at.size() - 1] += top;
    from.push_back(at[at.size() - 1] + left);
    y[at] = a[from];
  });
  return y;
}

/// Gauss-Jordan elimination with pivoting.
struct Elimination {
  explicit Elimination(Array a)
      : inverse(a.shape), determinant(Shape(std::span(a.shape.begin(), a.shape.size() - 2))) {
    const int64_t n = rows_of(a);
    for (std::size_t i = 0; i < determinant.values.size(); ++i) {
      determinant.values[i] =
          eliminate(n, a.values.data() + i * n * n, inverse.values.data() + i * n * n);
    }
  }

  static Real eliminate(int64_t n, Real* a, Real* x) {
    Real product = 1;
    for (int64_t i = 0; i < n; ++i) x[i * n + i] = 1;
    for (int64_t k = 0; k < n; ++k) {
      int64_t best = k;
      for (int64_t i = k; i < n; ++i) {
        if (std::abs(a[i * n + k].value) > std::abs(a[best * n + k].value)) best = i;
      }
      const Real pivot = a[best * n + k];
      product = product * (best == k ? pivot : -pivot);
      for (Real* matrix : {x, a}) {
        for (int64_t j = 0; j < n; ++j) {
          std::swap(matrix[k * n + j], matrix[best * n + j]);
          matrix[k * n + j] = matrix[k * n + j] / pivot;
        }
      }
      for (int64_t i = 0; i < n; ++i) {
        const Real factor = i == k ? 0 : a[i * n + k];
        for (int64_t j = 0; j < n; ++j) {
          a[i * n + j] = a[i * n + j] - factor * a[k * n + j];
          x[i * n + j] = x[i * n + j] - factor * x[k * n + j];
        }
      }
    }
    return product;
  }

  Array inverse, determinant;
};

Array cholesky_of(const Array& a) {
  const int64_t n = rows_of(a);
  Array y(a.shape);
  for (std::size_t first = 0; first < a.values.size(); first += n * n) {
    Real* lower = &y.values[first];
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        Real rest = a.values[first + i * n + j];
        for (int64_t k = 0; k < j; ++k) rest = rest - lower[i * n + k] * lower[j * n + k];
        lower[i * n + j] = i == j ? sqrt(rest) : rest / lower[j * n + j];
      }
    }
  }
  return y;
}

/// Ones at [i, (i + shift) % n].
std::vector<double> cycle(int64_t n, int64_t shift) {
  std::vector<double> values(n * n);
  for (int64_t i = 0; i < n; ++i) values[i * n + (i + shift) % n] = 1;
  return values;
}

Var plus_cycle(const Var& x, int64_t shift) {
  const int64_t n = x.size(-1);
  const Tensor ones = Tensor::from(cycle(n, shift), {n, n}).to(x.device());
  return x + cast(ones, x.dtype());
}

Array plus_cycle(const Array& x, int64_t shift) {
  Array ones({rows_of(x), rows_of(x)});
  std::ranges::copy(cycle(rows_of(x), shift), ones.values.begin());
  return ref::zip(x, ones, std::plus());
}

/// Far from singular once a cycle is added; one with a shift needs pivoting.
Input small(const Shape& shape) {
  const double bound = 0.45 / std::sqrt(double(shape[shape.size() - 1]) + 1);
  return {shape, -bound, bound};
}

void add_on_device(Table& table) {
  for (const int64_t n : {0, 1, 17, 40000}) {
    table.push_back(binary("Dot", {{n}}, {{n}}, dot, [](const Array& a, const Array& b) {
      return ref::sum(ref::zip(a, b, std::multiplies()), {0});
    }));
  }
  for (const Shape& s : Shapes{{1, 1}, {5, 3}, {37, 65}, {0, 3}, {3, 0}, {1, 700}, {150, 301}}) {
    table.push_back(binary("Outer", {{s[0]}}, {{s[1]}}, outer, [=](const Array& a, const Array& b) {
      return ref::zip(ref::reshape(a, {s[0], 1}), b, std::multiplies());
    }));
  }
  for (const auto& [shape, dims] : ShapePairs{{{7}, {0}},
                                              {{5, 33}, {1}},
                                              {{33, 5}, {0}},
                                              {{3, 4, 5}, {0, 2}},
                                              {{3, 1}, {1}},
                                              {{0, 3}, {1}},
                                              {{9000}, {0}},
                                              {{2, 40000}, {1}},
                                              {{20000, 3}, {0}}}) {
    table.push_back(unary(
        "Norm", {shape}, [dims = dims](const Var& x) { return norm(x, dims); },
        [dims = dims](const Array& x) {
          return ref::map(ref::sum(ref::zip(x, x, std::multiplies()), dims), ref::sqrt);
        }));
  }
  for (const Shape& shape : Shapes{{4, 4}, {2, 3, 5}, {19, 17}, {0, 3}}) {
    table.push_back(unary("Trace", {shape}, trace, [](const Array& x) {
      return ref::sum(diagonal_of(x, 0), {x.shape.size() - 2});
    }));
    for (const int64_t k : {0, 1, -2, 9}) {
      constexpr int64_t far = 99;
      table.insert(table.end(),
                   {unary(
                        "Diagonal", {shape}, [=](const Var& x) { return diagonal(x, k, -2, -1); },
                        [=](const Array& x) { return diagonal_of(x, k); }),
                    unary(
                        "Tril", {shape}, [=](const Var& x) { return tril(x, k); },
                        [=](const Array& x) { return band(x, -far, k); }),
                    unary(
                        "Triu", {shape}, [=](const Var& x) { return triu(x, k); },
                        [=](const Array& x) { return band(x, k, far); })});
    }
  }
}

void add_factorisations(Table& table) {
  // Leaves have 16 rows, and strips at most 128 columns.
  for (const Shape& shape : Shapes{{0, 0},
                                   {1, 1},
                                   {3, 3},
                                   {0, 3, 3},
                                   {2, 3, 4, 4},
                                   {16, 16},
                                   {17, 17},
                                   {2, 35, 35},
                                   {150, 150}}) {
    const auto eliminated = [](const Array& x) { return Elimination(plus_cycle(x, 3)); };
    table.push_back(unary(
        "Inverse", small(shape), [](const Var& x) { return inverse(plus_cycle(x, 3)); },
        [=](const Array& x) { return eliminated(x).inverse; }));
    table.push_back(unary(
        "Det", small(shape), [](const Var& x) { return det(plus_cycle(x, 3)); },
        [=](const Array& x) { return eliminated(x).determinant; }));
    table.push_back(unary(
        "Slogdet", small(shape),
        [](const Var& x) { return slogdet(2 * plus_cycle(x, 3)).logabsdet; },
        [=](const Array& x) {
          const double doubling = double(rows_of(x)) * std::numbers::ln2;
          return ref::map(eliminated(x).determinant,
                          [=](Real d) { return log(d * d) / 2 + doubling; });
        }));
    table.push_back(unary(
        "Cholesky", small(shape),
        [](const Var& x) { return cholesky(plus_cycle(matmul(x, transpose(x, -1, -2)), 0)); },
        [](const Array& x) { return cholesky_of(plus_cycle(ref::matmul(x, transposed(x)), 0)); }));
  }
  for (const auto& [a, b] : ShapePairs{{{3, 3}, {3, 1}},
                                       {{5, 5}, {5, 0}},
                                       {{2, 4, 4}, {4, 3}},
                                       {{4, 4}, {2, 4, 3}},
                                       {{2, 1, 3, 3}, {3, 3, 2}},
                                       {{3, 3}, {3, 300}},
                                       {{35, 35}, {35, 1}},
                                       {{35, 35}, {35, 19}},
                                       {{140, 140}, {140, 131}}}) {
    table.push_back(binary(
        "Solve", small(a), {b},
        [](const Var& x, const Var& y) { return solve(plus_cycle(x, 2), y); },
        [](const Array& x, const Array& y) {
          return ref::matmul(Elimination(plus_cycle(x, 2)).inverse, y);
        }));
  }
}

}  // namespace

void add_linalg(Table& table) {
  add_on_device(table);
  add_factorisations(table);
}

}  // namespace reel::testing
