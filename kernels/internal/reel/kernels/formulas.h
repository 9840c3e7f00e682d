// Elementwise formulas, each written once for both back ends.
#pragma once

#include "reel/kernels/activation.h"
#include "reel/kernels/math.h"

namespace reel::kernels {

// clang-format off
template <int Inputs> struct Formula { static constexpr int inputs = Inputs; };

struct Add : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a + b; }
};
struct Subtract : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T a, T b) const { return a - b; }
};
struct Multiply : Formula<2> {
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
struct InverseDeviation : Formula<1> {
  double epsilon;
  template <class T> REEL_HOST_DEVICE T operator()(T variance) const {
    return T(1) / math::sqrt(variance + T(epsilon));
  }
};

// An activation also has gradient(dy, y). It goes by the output, so the input need not be kept.

struct Identity : Formula<1> {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x; }
  template <class T> REEL_HOST_DEVICE static T gradient(T dy, T) { return dy; }
};
struct Relu : Formula<1> {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x < T(0) ? T(0) : x; }
  template <class T> REEL_HOST_DEVICE static T gradient(T dy, T y) { return y <= T(0) ? T(0) : dy; }
};
struct Sigmoid : Formula<1> {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::sigmoid(x); }
  template <class T> REEL_HOST_DEVICE static T gradient(T dy, T y) { return dy * y * (T(1) - y); }
};
template <class Function> struct GradientOf : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T y) const {
    return Function::gradient(dy, y);
  }
};

struct LogSigmoid : Formula<1> {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return -math::softplus(-x); }
};
struct LogSigmoidGradient : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T x) const {
    return dy * math::sigmoid(-x);
  }
};

/// Binary cross-entropy of a logit x. The large terms cancel before the small one is added.
struct Bce : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T target) const {
    return x * ((x < T(0) ? T(0) : T(1)) - target) + math::log1p_unit(math::exp(-math::abs(x)));
  }
};
struct BceGradient : Formula<3> {
  double scale;
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T x, T target) const {
    return dy * T(scale) * (math::sigmoid(x) - target);
  }
};

/// The formulas that each back end instantiates Map for.
#define REEL_FOR_EACH_FORMULA(DO)                                                                \
  DO(Add) DO(Subtract) DO(Multiply) DO(Divide) DO(DivisorGradient) DO(Scale)                     \
  DO(InverseDeviation) DO(Relu) DO(GradientOf<Relu>) DO(Sigmoid) DO(GradientOf<Sigmoid>)         \
  DO(LogSigmoid) DO(LogSigmoidGradient) DO(Bce) DO(BceGradient)
// clang-format on

/// Calls `body` with the activation's formula.
template <class Body>
REEL_HOST_DEVICE decltype(auto) visit_activation(Activation activation, const Body& body) {
  switch (activation) {
    case Activation::relu: return body(Relu{});
    case Activation::sigmoid: return body(Sigmoid{});
    default: return body(Identity{});
  }
}

}  // namespace reel::kernels
