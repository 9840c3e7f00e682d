// Formulas of arithmetic, comparison and reduction.
#pragma once

#include <limits>

#include "reel/kernels/formula.h"

namespace reel::kernels {

// clang-format off
struct Add : Formula<2, Takes::numbers> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a + b; }
};
struct Subtract : Formula<2, Takes::numbers> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a - b; }
};
struct Multiply : Formula<2, Takes::numbers> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a * b; }
};
struct Divide : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a / b; }
};
struct DivisorGradient : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T y, T b) const { return -dy * y / b; }
};
struct Scale : Formula<1> {
  double factor;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * T(factor); }
};
struct AddRelu : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a + b < 0 ? 0 : a + b; }
};
struct Lerp : Formula<2> {
  double weight;
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a + T(weight) * (b - a); }
};
struct InverseDeviation : Formula<1> {
  double epsilon;
  template <class T> REEL_HOST_DEVICE T operator()(T variance) const {
    return T(1) / math::sqrt(variance + T(epsilon));
  }
};

/// silu(gate) * value. With dy for the value, it is the value's gradient.
struct Swiglu : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T gate, T value) const {
    return gate * math::sigmoid(gate) * value;
  }
};
struct SwigluGateGradient : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T gate, T value) const {
    const T open = math::sigmoid(gate);
    return dy * value * open * (T(1) + gate * (T(1) - open));
  }
};

// x^0 is flat in x even at 0, and 0^b is flat in b from 0 on.
struct Power : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return math::pow(a, b); }
};
struct BaseGradient : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T a, T b) const {
    return b == T(0) ? T(0) : dy * b * math::pow(a, b - T(1));
  }
};
struct ExponentGradient : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T a, T b) const {
    return a == T(0) && b >= T(0) ? T(0) : dy * math::pow(a, b) * math::log(a);
  }
};

/// The larger of two, or with a `sign` of -1 the smaller. NaN wins.
struct Winner : Formula<2> {
  double sign;
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const {
    return math::beats(T(sign) * b, T(sign) * a) ? b : a;
  }
};
/// A tie splits the gradient.
struct WinnerGradient : Formula<3> {
  double sign;
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T own, T other) const {
    const T share = own == other ? dy / T(2) : dy;
    return T(sign) * own < T(sign) * other ? T(0) : share;
  }
};
/// 1 where x is the extreme that a reduction found, else 0.
struct Attains : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T extreme) const {
    const T equal = x == extreme ? T(1) : T(0);
    return math::is_nan(x) ? T(1) : equal;
  }
};

/// Zero where the norm is.
struct NormGradient : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T x, T norm) const {
    return norm == T(0) ? T(0) : dy * (x / norm);
  }
};

// The halves of logsumexp. Shifting by an infinite maximum would give NaN.
template <class T> REEL_HOST_DEVICE T finite_or_zero(T x) {
  return math::abs(x) < std::numeric_limits<T>::infinity() ? x : T(0);
}
struct ShiftedExp : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T largest) const {
    return math::exp(x - finite_or_zero(largest));
  }
};
struct ShiftedLog : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T sum, T largest) const {
    return math::log(sum) + finite_or_zero(largest);
  }
};

/// All six comparisons: each field is the result for one way in which two numbers can stand.
struct Compare {
  static constexpr int inputs = 2;
  static constexpr detail::Signature signature{.takes = Takes::anything, .gives_mask = true};
  detail::Mask less = 0, equal = 0, greater = 0, unordered = 0;

  template <class T> REEL_HOST_DEVICE detail::Mask operator()(T a, T b) const {
    detail::Mask result = a == b ? equal : unordered;
    result = a < b ? less : result;
    return a > b ? greater : result;
  }
};
struct Where {
  static constexpr int inputs = 3;
  static constexpr detail::Signature signature{.takes = Takes::anything, .starts_with_mask = true};

  template <class T> REEL_HOST_DEVICE T operator()(detail::Mask condition, T a, T b) const {
    return condition != 0 ? a : b;
  }
};

struct Below : Formula<1> {
  double limit;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x < T(limit) ? T(1) : T(0); }
};

#define REEL_FOR_EACH_FORMULA(DO)                                                                \
  DO(Add) DO(Subtract) DO(Multiply) DO(Divide) DO(DivisorGradient) DO(Scale)                     \
  DO(InverseDeviation) DO(Power) DO(BaseGradient) DO(ExponentGradient) DO(Winner)                \
  DO(WinnerGradient) DO(Attains) DO(ShiftedExp) DO(ShiftedLog) DO(Compare) DO(Where)             \
  DO(NormGradient) DO(Swiglu) DO(SwigluGateGradient) DO(AddRelu) DO(Lerp) DO(Below)
// clang-format on

}  // namespace reel::kernels
