// Ops that reorder along a dimension, add along it, or cut it.
#include <algorithm>
#include <map>
#include <numeric>

#include "family.h"

namespace reel::testing {
namespace {

ref::Array naive_top(const ref::Array& x, int dim, int64_t k, bool largest) {
  Shape lines = x.shape;
  Shape shape = x.shape;
  lines[dim] = 1;
  shape[dim] = k;
  ref::Array y(shape);
  ref::for_each_index(lines, [&](ref::Index at) {
    std::multimap<double, Real> line;  // equals stay in their order
    for (at[dim] = 0; at[dim] < x.shape[dim]; ++at[dim]) {
      line.emplace(largest ? -x[at].value : x[at].value, x[at]);
    }
    auto next = line.begin();
    for (at[dim] = 0; at[dim] < k; ++at[dim]) y[at] = (next++)->second;
  });
  return y;
}

void add_along(Table& table, const Shape& shape, int dim) {
  using Array = const ref::Array&;
  const int64_t size = shape[dim];
  const Input ties{shape, -9, 9, Kind::variable, true};
  table.push_back(unary(
      "Sort", ties, [=](const Var& x) { return sort(x, dim).values; },
      [=](Array x) { return naive_top(x, dim, size, false); }));
  table.push_back(unary(
      "Topk", ties, [=](const Var& x) { return topk(x, size / 3, dim).values; },
      [=](Array x) { return naive_top(x, dim, size / 3, true); }));
  table.push_back(unary(
      "Cumsum", {shape}, [=](const Var& x) { return cumsum(x, dim); },
      [=](ref::Array x) {
        ref::for_each_index(shape, [&](const ref::Index& at) {
          ref::Index before = at;
          if (before[dim]-- > 0) x[at] = x[at] + x[before];
        });
        return x;
      }));
  table.push_back(unary(
      "Flip", {shape}, [=](const Var& x) { return flip(x, dim); },
      [=](Array x) { return ref::take(x, dim, size - 1, size, -1); }));
  table.push_back(unary(
      "Split", {shape}, [=](const Var& x) { return split(x, {size / 3, size - size / 3}, dim)[1]; },
      [=](Array x) { return ref::take(x, dim, size / 3, size - size / 3, 1); }));
}

Case scatter_case(const Shape& shape, int dim, const Shape& picks, const Shape& source) {
  return {"ScatterAdd",
          {{shape}, {source}, {picks, 0, double(shape[dim]), Kind::indices, true}},
          [=](const Vars& v) { return scatter_add(v[0], dim, v[2], v[1]); },
          [=](const Arrays& a) {
            ref::Array y = a[0];
            ref::for_each_index(picks, [&](const ref::Index& at) {
              ref::Index to = at;
              to[dim] = int64_t(a[2][at].value);
              y[to] = y[to] + a[1][at];
            });
            return y;
          }};
}

}  // namespace

void add_order(Table& table) {
  add_along(table, {1}, 0);
  add_along(table, {3, 7, 2}, 1);
  add_along(table, {2, 131}, 1);
  add_along(table, {0, 4}, 1);
  add_along(table, {2, 0}, 1);
  add_along(table, {1030, 17}, 0);
  table.push_back(scatter_case({5}, 0, {9}, {9}));
  table.push_back(scatter_case({3, 4, 5}, 1, {2, 6, 4}, {3, 7, 4}));
  table.push_back(scatter_case({3, 4}, 1, {3, 0}, {3, 2}));
}

}  // namespace reel::testing
