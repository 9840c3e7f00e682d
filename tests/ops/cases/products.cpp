#include "family.h"

namespace reel::testing {
namespace {

Case linear_case(const Shape& x, int64_t out, bool bias, Activation activation) {
  const int64_t in = x[x.size() - 1];
  const double bound = 2 / std::sqrt(double(in) + 1);
  std::vector<Input> inputs = {{x}, {{out, in}, -bound, bound}};
  if (bias) inputs.push_back({{out}});
  return {with("Linear", activation), inputs,
          [=](const Vars& v) { return linear(v[0], v[1], bias ? v[2] : Var(), {activation}); },
          [=](const Arrays& a) {
            const ref::Array y = ref::linear(a[0], a[1]);
            return ref::activate(bias ? ref::zip(y, a[2], std::plus()) : y, activation);
          }};
}

}  // namespace

void add_products(Table& table) {
  // m, k, n
  for (const Shape& s :
       Shapes{{1, 1, 1},      {1, 9, 1},     {9, 1, 9},      {1, 17, 65},    {67, 17, 1},
              {5, 3, 4},      {6, 8, 16},    {7, 9, 17},     {12, 16, 64},   {13, 15, 63},
              {11, 33, 65},   {2, 7, 31},    {3, 5, 33},     {4, 4, 48},     {25, 6, 129},
              {3, 255, 8},    {3, 257, 9},   {7, 513, 15},   {7, 5, 257},    {301, 5, 7},
              {0, 3, 4},      {3, 0, 4},     {3, 4, 0},      {6, 256, 256},  {64, 512, 32},
              {5, 1030, 530}, {2, 9000, 3},  {397, 70, 259}, {131, 521, 97}, {19, 2100, 70},
              {1, 67, 65},    {2, 75, 131},  {2, 250, 2200}, {16, 20, 16},   {28, 9, 30},
              {45, 7, 12},    {11, 100, 320}}) {
    table.push_back(binary("Matmul", {{s[0], s[1]}}, {{s[1], s[2]}}, matmul, ref::matmul));
  }
  for (const auto& [a, b] : ShapePairs{{{3, 4, 5}, {3, 5, 2}},
                                       {{3, 4, 5}, {5, 2}},
                                       {{4, 5}, {3, 5, 2}},
                                       {{1, 4, 5}, {3, 5, 2}},
                                       {{2, 1, 3, 4}, {3, 4, 2}},
                                       {{2, 3, 7, 9}, {2, 1, 9, 17}},
                                       {{0, 3, 4}, {4, 2}},
                                       {{3, 4}, {0, 4, 2}},
                                       {{2, 3, 0}, {2, 0, 4}},
                                       {{37, 20, 33}, {37, 33, 18}}}) {
    table.push_back(binary("Matmul", {a}, {b}, matmul, ref::matmul));
  }
  const auto with_vectors = [](const ref::Array& a, const ref::Array& b) {
    const bool row = a.shape.size() == 1;
    const bool column = b.shape.size() == 1;
    const ref::Array y = ref::matmul(row ? ref::reshape(a, {1, a.shape[0]}) : a,
                                     column ? ref::reshape(b, {b.shape[0], 1}) : b);
    Shape shape = y.shape;
    if (row) shape.erase(shape.size() - 2);
    if (column) shape.erase(shape.size() - 1);
    return ref::reshape(y, shape);
  };
  for (const auto& [a, b] :
       ShapePairs{{{5}, {5}}, {{5}, {5, 1}}, {{1, 5}, {5}}, {{5}, {2, 5, 3}}, {{2, 3, 5}, {5}}}) {
    table.push_back(binary("Matmul", {a}, {b}, matmul, with_vectors));
  }
  // The CPU skips the zeros of either side.
  const auto most_zero = [](const Shape& shape) { return Input{shape, -3, 1}; };
  const auto rectified = [](const ref::Array& a) { return ref::activate(a, Activation::relu); };
  table.push_back(binary(
      "MatmulLeftZeros", most_zero({97, 101}), {{101, 530}},
      [](const Var& a, const Var& b) { return matmul(relu(a), b); },
      [=](const ref::Array& a, const ref::Array& b) { return ref::matmul(rectified(a), b); }));
  table.push_back(binary(
      "MatmulRightZeros", {{515, 99}}, most_zero({99, 103}),
      [](const Var& a, const Var& b) { return matmul(a, relu(b)); },
      [=](const ref::Array& a, const ref::Array& b) { return ref::matmul(a, rectified(b)); }));
  table.push_back(unary(
      "MatmulSquared", {{7, 7}}, [](const Var& v) { return matmul(v, v); },
      [](const ref::Array& a) { return ref::matmul(a, a); }));

  for (const Activation activation : activations) {
    for (const bool bias : {true, false}) {
      table.push_back(linear_case({5, 7}, 3, bias, activation));
      table.push_back(linear_case({13, 33}, 65, bias, activation));
    }
    table.push_back(linear_case({7, 520}, 17, true, activation));  // activated after the last block
    table.push_back(linear_case({3, 0}, 4, true, activation));
  }
  for (const Activation activation : {Activation::gelu, Activation::gelu_tanh}) {
    table.push_back(linear_case({2, 7, 33}, 130, true, activation));
  }
  // Thin, in slices of the depth, and a few rows by large weights.
  table.insert(table.end(), {linear_case({2, 70}, 67, true, Activation::gelu),
                             linear_case({3, 2100}, 5, true, Activation::gelu),
                             linear_case({5, 1030}, 259, true, Activation::gelu),
                             linear_case({31, 257}, 260, false, Activation::none)});
  table.insert(table.end(), {linear_case({7}, 3, true, Activation::none),
                             linear_case({2, 3, 5}, 4, true, Activation::relu),
                             linear_case({2, 70}, 67, true, Activation::relu),
                             linear_case({1, 40}, 70, true, Activation::relu),
                             linear_case({40, 9}, 1, true, Activation::sigmoid),
                             linear_case({0, 5}, 3, true, Activation::relu),
                             linear_case({4, 5}, 0, true, Activation::none),
                             linear_case({64, 144}, 72, true, Activation::relu),
                             linear_case({130, 300}, 270, true, Activation::relu)});
}

}  // namespace reel::testing
