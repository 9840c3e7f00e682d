// Functions of one input with their derivatives, in the form that elementwise() takes from users.
// At a corner, each has the slope that PyTorch gives it.
#pragma once

#include <numbers>

#include "reel/kernels/activation.h"
#include "reel/kernels/map.h"
#include "reel/kernels/math.h"

namespace reel::kernels {

// clang-format off
struct Exp {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::exp(x); }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const { return y; }
};
struct Log {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::log(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return T(1) / x; }
};
struct Sqrt {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::sqrt(x); }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const { return T(0.5) / y; }
};
struct Square {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * x; }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return T(2) * x; }
};
/// By multiplying, for a whole exponent from -6 to 7 but not 0.
struct SmallPower {
  double exponent;
  template <class T> REEL_HOST_DEVICE static T raise(T x, int n) {
    const int bits = n < 0 ? -n : n;
    const T base = n < 0 ? T(1) / x : x;
    const T square = base * base;
    const T low = (bits & 1 ? base : T(1)) * (bits & 2 ? square : T(1));
    return low * (bits & 4 ? square * square : T(1));
  }
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return raise(x, int(exponent)); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    return T(exponent) * raise(x, int(exponent) - 1);
  }
};
struct Abs {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::abs(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    return (x > T(0) ? T(1) : T(0)) - (x < T(0) ? T(1) : T(0));
  }
};
struct Sin {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::sin(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return math::cos(x); }
};
struct Cos {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::cos(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return -math::sin(x); }
};
struct Clamp {
  double low, high;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const {
    x = x < T(low) ? T(low) : x;
    return x > T(high) ? T(high) : x;
  }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    return ((x >= T(low)) & (x <= T(high))) ? T(1) : T(0);
  }
};

struct Identity {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x; }
  template <class T> REEL_HOST_DEVICE T output_derivative(T) const { return T(1); }
};
/// Stands for any activation whose forward pass has kept its slope.
struct KeptSlope {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x; }
  template <class T> REEL_HOST_DEVICE T output_derivative(T slope) const { return slope; }
};
struct Relu {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x < T(0) ? T(0) : x; }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const {
    return y <= T(0) ? T(0) : T(1);
  }
};
struct LeakyRelu {
  double slope;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * derivative(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return x > T(0) ? T(1) : T(slope); }
};
struct Sigmoid {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::sigmoid(x); }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const { return y * (T(1) - y); }
};
struct LogSigmoid {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return -math::softplus(-x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const { return math::sigmoid(-x); }
};
struct Tanh {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return math::tanh(x); }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const { return T(1) - y * y; }
};
struct HardTanh {
  double low, high;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return Clamp{low, high}(x); }
  template <class T> REEL_HOST_DEVICE T output_derivative(T y) const {
    return ((y <= T(low)) | (y >= T(high))) ? T(0) : T(1);
  }
};
struct Silu {
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * math::sigmoid(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    const T gate = math::sigmoid(x);
    return gate * (T(1) + x * (T(1) - gate));
  }
};
struct Gelu {
  template <class T> REEL_HOST_DEVICE static T normal_cdf(T x) {
    return T(0.5) * math::erfc(x * T(-std::numbers::sqrt2 / 2));
  }
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * normal_cdf(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    constexpr T peak_density = T(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    const T u = x * T(-std::numbers::sqrt2 / 2);  // so erfc's exponential serves twice
    return normal_cdf(x) + x * peak_density * math::exp(-u * u);
  }
};
/// (1 + tanh(u)) / 2 is sigmoid(2 u).
struct GeluTanh {
  static constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = linear * 0.044715;
  template <class T> REEL_HOST_DEVICE static T gate(T x) {
    return math::sigmoid(x * (T(linear) + T(cubic) * x * x));
  }
  template <class T> REEL_HOST_DEVICE T operator()(T x) const { return x * gate(x); }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    const T open = gate(x);
    return open + open * (T(1) - open) * x * (T(linear) + T(3 * cubic) * x * x);
  }
};
/// Past the threshold it is x itself.
struct Softplus {
  double beta, threshold;
  template <class T> REEL_HOST_DEVICE T operator()(T x) const {
    const T smooth = math::softplus(T(beta) * x) / T(beta);
    return T(beta) * x > T(threshold) ? x : smooth;
  }
  template <class T> REEL_HOST_DEVICE T derivative(T x) const {
    const T smooth = math::sigmoid(T(beta) * x);
    return T(beta) * x > T(threshold) ? T(1) : smooth;
  }
};

#define REEL_FOR_EACH_FUNCTION(DO)                                                               \
  DO(Exp) DO(Log) DO(Sqrt) DO(Square) DO(SmallPower) DO(Abs) DO(Sin) DO(Cos) DO(Clamp) DO(Relu)  \
  DO(LeakyRelu) DO(Sigmoid) DO(LogSigmoid) DO(Tanh) DO(HardTanh) DO(Silu) DO(Gelu) DO(Softplus) \
  DO(GeluTanh) DO(KeptSlope)
// clang-format on

/// Calls `body` with the function of an activation that has an output_derivative.
template <class Body>
REEL_HOST_DEVICE decltype(auto) visit_activation(Activation activation, const Body& body) {
  switch (activation) {
    case Activation::relu: return body(Relu{});
    case Activation::sigmoid: return body(Sigmoid{});
    default: return body(Identity{});
  }
}

/// The same for one that keeps_slope().
template <class Body>
REEL_HOST_DEVICE decltype(auto) visit_sloped(Activation activation, const Body& body) {
  switch (activation) {
    case Activation::silu: return body(Silu{});
    case Activation::gelu: return body(Gelu{});
    default: return body(GeluTanh{});
  }
}

/// dy, taken back through an activation. `kept` is its output, or its slope if it keeps_slope().
template <class T>
REEL_HOST_DEVICE T through(Activation activation, T dy, T kept) {
  if (keeps_slope(activation)) return GradientOf<KeptSlope>{}(dy, kept);
  return visit_activation(
      activation, [=](auto function) { return GradientOf<decltype(function)>{}(dy, kept); });
}

}  // namespace reel::kernels
