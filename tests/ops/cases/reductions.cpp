#include <algorithm>

#include "family.h"

namespace reel::testing {
namespace {

using Group = std::vector<Real>;

/// `combine` gets the elements behind each result, in row-major order.
ref::Array reduce(const ref::Array& x, const Dims& dims, bool keepdim,
                  const std::function<Real(const Group&)>& combine) {
  const ref::Array kept = ref::sum(x, dims, true);
  std::vector<Group> groups(kept.values.size());
  ref::for_each_index(x.shape,
                      [&](const ref::Index& i) { groups[kept.offset(i)].push_back(x[i]); });
  ref::Array y = ref::sum(x, dims, keepdim);
  std::ranges::transform(groups, y.values.begin(), combine);
  return y;
}

Real total(const Group& group, const std::function<Real(Real)>& term) {
  Real sum;
  for (const Real x : group) sum = sum + term(x);
  return sum;
}

Group::const_iterator first_extreme(const Group& group, double sign) {
  return std::ranges::max_element(group, {}, [=](Real x) { return sign * x.value; });
}

Real shared_extreme(const Group& group, double sign) {
  const double best = first_extreme(group, sign)->value;
  return total(group, [=](Real x) { return x.value == best ? x : 0; }) /
         total(group, [=](Real x) { return x.value == best ? 1 : 0; });
}

Real variance(const Group& group, double correction) {
  const auto count = double(group.size());
  const Real mean = total(group, std::identity()) / count;
  return total(group, [=](Real x) { return (x - mean) * (x - mean); }) / (count - correction);
}

void add_statistics(Table& table, const Shape& shape, const Dims& dims, bool keep) {
  const auto add = [&](const char* name, const Input& x, const std::function<Var(const Var&)>& op,
                       const std::function<Real(const Group&)>& combine) {
    table.push_back(
        unary(name, x, op, [=](const ref::Array& a) { return reduce(a, dims, keep, combine); }));
  };
  // About three places share each extreme.
  const double levels =
      double(shape.numel()) / 3 / double(ref::sum(ref::Array(shape), dims).values.size() + 1) + 2;
  const Input ties = {shape, -levels, 0, Kind::variable, true};
  const Input fixed_ties = {shape, -levels, 0, Kind::constant, true};
  add(
      "Max", ties, [=](const Var& v) { return max(v, dims, keep); },
      [](const Group& g) { return shared_extreme(g, 1); });
  add(
      "Min", {shape}, [=](const Var& v) { return min(v, dims, keep); },
      [](const Group& g) { return shared_extreme(g, -1); });
  add(
      "Argmax", fixed_ties, [=](const Var& v) { return cast(argmax(v, dims, keep), v.dtype()); },
      [](const Group& g) { return double(first_extreme(g, 1) - g.begin()); });
  add(
      "Argmin", fixed_ties, [=](const Var& v) { return cast(argmin(v, dims, keep), v.dtype()); },
      [](const Group& g) { return double(first_extreme(g, -1) - g.begin()); });
  add(
      "Logsumexp", wide(shape), [=](const Var& v) { return logsumexp(v, dims, keep); },
      [](const Group& g) { return log(total(g, ref::exp)); });
  const double correction = keep ? 0.5 : 0;
  add(
      "Var", {shape, 1, 4}, [=](const Var& v) { return var(v, dims, {correction, keep}); },
      [=](const Group& g) { return variance(g, correction); });
}

}  // namespace

void add_reductions(Table& table) {
  for (const auto& [shape, dims] : ShapePairs{{{}, {}},
                                              {{7}, {0}},
                                              {{5, 3}, {0}},
                                              {{5, 1}, {1}},
                                              {{3, 4}, {1, 0}},
                                              {{3, 67}, {-1}},
                                              {{3, 33, 17}, {1}},
                                              {{2, 3, 4, 5}, {3, 1}},
                                              {{2, 3, 4, 5}, {2, 3}},
                                              {{0, 3}, {1}},
                                              {{3, 259}, {0}},
                                              {{515, 3}, {0}},
                                              {{2, 4099}, {1}},
                                              {{70001}, {0}},
                                              {{130, 300}, {0}}}) {
    add_statistics(table, shape, dims, shape.numel() % 2 == 0);
  }
  for (const Shape& shape :
       Shapes{{}, {0}, {1}, {7}, {33}, {4, 65}, {1025}, {2, 3, 4, 5}, {70001}}) {
    const Input x = {shape, -1, 2};
    const Dims all = ref::all_dims(shape);
    table.push_back(unary(
        "Sum", x, [](const Var& v) { return sum(v); },
        [=](const ref::Array& a) { return ref::sum(a, all); }));
    table.push_back(unary(
        "Mean", x, [](const Var& v) { return mean(v); },
        [=](const ref::Array& a) { return ref::mean(a, all); }));
  }
  bool keep = false;
  for (const auto& entry : ShapePairs{{{5, 3}, {0}},
                                      {{5, 3}, {-1}},
                                      {{5, 1}, {1}},
                                      {{3, 4}, {1, 0}},
                                      {{3, 33, 17}, {1}},
                                      {{2, 3, 4, 5}, {0, 2}},
                                      {{2, 3, 4, 5}, {3, 1}},
                                      {{3, 17, 4, 5}, {0, 2, 3}},
                                      {{3, 17, 4, 5}, {-2, -1}},
                                      {{0, 3}, {0}},
                                      {{0, 3}, {1}},
                                      {{1025, 2}, {0}},
                                      {{2, 1025}, {1}},
                                      {{3, 257}, {0}},
                                      {{257, 3}, {1}},
                                      {{1100, 65}, {0}},
                                      {{3, 33000}, {1}},
                                      {{33000, 3}, {0}},
                                      {{5, 300, 31}, {1}}}) {
    const Input x = {entry.first, -1, 2};
    const Dims dims = entry.second;
    keep = !keep;
    table.push_back(unary(
        "SumOver", x, [=](const Var& v) { return sum(v, dims, keep); },
        [=](const ref::Array& a) { return ref::sum(a, dims, keep); }));
    table.push_back(unary(
        "MeanOver", x, [=](const Var& v) { return mean(v, dims, !keep); },
        [=](const ref::Array& a) { return ref::mean(a, dims, !keep); }));
  }
}

}  // namespace reel::testing
