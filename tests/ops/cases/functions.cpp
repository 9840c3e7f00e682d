#include <numbers>

#include "family.h"

namespace reel::testing {
namespace {

using V = const Var&;

Real sin(Real x) { return {std::sin(x.value), x.slope * std::cos(x.value)}; }
Real cos(Real x) { return {std::cos(x.value), -x.slope * std::sin(x.value)}; }
Real power(Real a, Real b) { return exp(b * log(a)); }
Real between(Real x, double low, double high) {
  const Real raised = x.value < low ? low : x;
  return raised.value > high ? high : raised;
}
Real larger(Real a, Real b) {
  if (a.value == b.value) return (a + b) / 2;
  return a.value > b.value ? a : b;
}

struct Function {
  const char* name;
  double low, high;
  std::function<Var(V)> op;
  std::function<Real(Real)> reference;
};

std::vector<Function> functions() {
  // clang-format off
  return {
      {"Exp", -4, 3, reel::exp, ref::exp},
      {"Log", 0.05, 9, reel::log, ref::log},
      {"Sqrt", 0.05, 9, reel::sqrt, ref::sqrt},
      {"Square", -3, 3, square, [](Real x) { return x * x; }},
      {"Abs", -1, 1, reel::abs, [](Real x) { return x.value < 0 ? -x : x; }},
      {"Sin", -9, 9, reel::sin, sin},
      {"Cos", -9, 9, reel::cos, cos},
      {"Clamp", -1, 1, [](V v) { return clamp(v, -0.5, 0.25); },
                       [](Real x) { return between(x, -0.5, 0.25); }},
      {"PowNumber", 0.5, 2, [](V v) { return pow(v, -1.5); }, [](Real x) { return power(x, -1.5); }},
      {"PowThree", -2, 2, [](V v) { return pow(v, 3); }, [](Real x) { return x * x * x; }},
      {"PowLowest", 0.8, 2, [](V v) { return pow(v, -6); }, [](Real x) { return power(x, -6); }},
      {"PowHighest", 0.5, 2, [](V v) { return pow(v, 7); }, [](Real x) { return power(x, 7); }},
      {"NumberPow", -2, 2, [](V v) { return pow(2.5, v); }, [](Real x) { return power(2.5, x); }},
      {"Relu", -1, 1, relu, ref::relu},
      {"LeakyRelu", -1, 1, [](V v) { return leaky_relu(v, 0.2); },
                           [](Real x) { return x.value < 0 ? 0.2 * x : x; }},
      {"Sigmoid", -4, 4, sigmoid, ref::sigmoid},
      {"LogSigmoid", -9, 4, logsigmoid, ref::logsigmoid},
      {"Tanh", -2, 2, reel::tanh, [](Real x) { return (exp(x) - exp(-x)) / (exp(x) + exp(-x)); }},
      {"HardTanh", -2, 2, [](V v) { return hardtanh(v); }, [](Real x) { return between(x, -1, 1); }},
      {"Silu", -6, 6, silu, [](Real x) { return x * sigmoid(x); }},
      {"Gelu", -5, 5, gelu, [](Real x) { return x * (1 + erf(x / std::numbers::sqrt2)) / 2; }},
      {"GeluTanh", -5, 5, gelu_tanh, [](Real x) {
        return x * (1 + ref::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2; }},
      {"Softplus", -4, 4, [](V v) { return softplus(v, 2, 5); },
                          [](Real x) { return x.value > 2.5 ? x : log(1 + exp(2 * x)) / 2; }},
  };
  // clang-format on
}

template <class Relation>
Case comparison(const char* name, const Shape& a, const Shape& b, Relation relation) {
  return binary(
      name, {a, -2, 2, Kind::constant, true}, {b, -2, 2, Kind::constant, true},
      [=](V x, V y) { return cast(relation(x, y), x.dtype()); },
      [=](const ref::Array& x, const ref::Array& y) {
        return ref::zip(x, y, [=](Real p, Real q) { return relation(p.value, q.value) ? 1 : 0; });
      });
}

void add_pairs(Table& table, const Shape& a, const Shape& b) {
  const auto add = [&](const char* name, const Input& left, const Input& right,
                       const std::function<Var(V, V)>& op,
                       const std::function<Real(Real, Real)>& formula) {
    table.push_back(binary(name, left, right, op, [=](const ref::Array& x, const ref::Array& y) {
      return ref::zip(x, y, formula);
    }));
  };
  add("Pow", positive(a), {b, -2, 2}, [](V x, V y) { return pow(x, y); }, power);
  add("Maximum", {a}, {b}, maximum, larger);
  add("MinimumTies", {a, -2, 2, Kind::variable, true}, {b, -2, 2, Kind::variable, true}, minimum,
      [](Real x, Real y) { return -larger(-x, -y); });
  add(
      "Where", {a}, {b}, [](V x, V y) { return where(x > y * 0.5, x, y); },
      [](Real x, Real y) { return x.value > y.value * 0.5 ? x : y; });
  add(
      "WhereNumber", {a}, {b}, [](V x, V y) { return where(x > 0, y, 3) + where(y < 0, -2, x); },
      [](Real x, Real y) { return (x.value > 0 ? y : 3) + (y.value < 0 ? -2 : x); });
  table.insert(
      table.end(),
      {comparison("Equal", a, b, std::equal_to()), comparison("Unequal", a, b, std::not_equal_to()),
       comparison("Less", a, b, std::less()), comparison("AtMost", a, b, std::less_equal()),
       comparison("Greater", a, b, std::greater()),
       comparison("AtLeast", a, b, std::greater_equal())});
}

}  // namespace

void add_functions(Table& table) {
  for (const Function& f : functions()) {
    for (const Shape& shape : Shapes{{}, {0}, {2, 5, 3, 7}, {33, 1001}}) {
      table.push_back(unary(f.name, {shape, f.low, f.high}, f.op,
                            [f](const ref::Array& x) { return ref::map(x, f.reference); }));
    }
  }
  for (const auto& [a, b] : ShapePairs{{{67}, {67}},
                                       {{4, 1}, {1, 3}},
                                       {{2, 9, 3, 5}, {9, 1, 1}},
                                       {{0, 3}, {}},
                                       {{131, 257}, {257}}}) {
    add_pairs(table, a, b);
  }
}

}  // namespace reel::testing
