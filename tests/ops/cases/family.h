// What the families of cases share. table_test.cpp puts every case through every check.
//
// Sizes lie on both sides of the SIMD widths (4, 8, 16, 64), the matrix tiles and blocks (6 rows;
// 256 and 512), the GPU's warps and blocks (32, 256, 1024), the 4x4 Winograd tile, and the size at
// which work is split among threads (32768).
#pragma once

#include <array>
#include <utility>

#include "reel/kernels/tensors.h"

#include "ops/cases.h"

namespace reel::testing {

namespace ref = reference;
using ref::Real;
using std::int64_t;
using Kind = Input::Kind;
using Table = std::vector<Case>;
using Shapes = std::initializer_list<Shape>;
using ShapePairs = std::initializer_list<std::pair<Shape, Shape>>;

inline constexpr std::array activations{Activation::none, Activation::relu, Activation::sigmoid,
                                        Activation::silu};

inline std::string with(const std::string& name, Activation activation) {
  if (activation == Activation::none) return name;
  return name + "_" + std::string(to_string(activation));
}

inline Input positive(const Shape& shape) { return {shape, 0.5, 2}; }
inline Input wide(const Shape& shape) { return {shape, -12, 12}; }
inline Input constant(const Shape& shape, double low, double high) {
  return {shape, low, high, Kind::constant};
}

inline Case unary(const std::string& name, const Input& x, const std::function<Var(const Var&)>& op,
                  const std::function<ref::Array(const ref::Array&)>& reference) {
  return {name,
          {x},
          [=](const Vars& in) { return op(in[0]); },
          [=](const Arrays& in) { return reference(in[0]); }};
}

/// `formula` is written once, for Vars and for the reference's numbers.
template <class Formula>
Case elementwise(const std::string& name, const Input& x, Formula formula) {
  return unary(name, x, formula, [=](const ref::Array& in) { return ref::map(in, formula); });
}

inline Case binary(
    const std::string& name, const Input& a, const Input& b,
    const std::function<Var(const Var&, const Var&)>& op,
    const std::function<ref::Array(const ref::Array&, const ref::Array&)>& reference) {
  return {name,
          {a, b},
          [=](const Vars& in) { return op(in[0], in[1]); },
          [=](const Arrays& in) { return reference(in[0], in[1]); }};
}

template <class Formula>
Case elementwise(const std::string& name, const Input& a, const Input& b, Formula formula) {
  return binary(name, a, b, formula,
                [=](const ref::Array& x, const ref::Array& y) { return ref::zip(x, y, formula); });
}

inline ref::Array times(const ref::Array& a, const ref::Array& b) {
  return ref::zip(a, b, std::multiplies<>());
}
inline ref::Array plus(const ref::Array& a, const ref::Array& b) {
  return ref::zip(a, b, std::plus<>());
}

}  // namespace reel::testing
