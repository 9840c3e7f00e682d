#include "family.h"

namespace reel::testing {

void add_reductions(Table& table) {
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
