// Formulas of the losses. A gradient's `scale` is what one loss counts for in the reduced one.
#pragma once

#include "reel/kernels/formula.h"

namespace reel::kernels {

// clang-format off
struct SquaredError : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T target) const {
    return (x - target) * (x - target);
  }
};
struct SquaredErrorGradient : Formula<3> {
  double scale;
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T x, T target) const {
    return dy * T(2 * scale) * (x - target);
  }
};

struct AbsoluteError : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T target) const {
    return math::abs(x - target);
  }
};
struct AbsoluteErrorGradient : Formula<3> {
  double scale;
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T x, T target) const {
    return dy * T(scale) * ((x > target ? T(1) : T(0)) - (x < target ? T(1) : T(0)));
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

/// The same, with the positive part of the target counting `weight` times.
struct TiltedBce : Formula<3> {
  template <class T> REEL_HOST_DEVICE T operator()(T x, T target, T weight) const {
    return weight * target * math::softplus(-x) + (T(1) - target) * math::softplus(x);
  }
};
struct TiltedBceSlope : Formula<3> {
  double scale;
  template <class T> REEL_HOST_DEVICE T operator()(T x, T target, T weight) const {
    return T(scale) * ((T(1) - target) * math::sigmoid(x) - weight * target * math::sigmoid(-x));
  }
};

/// Binary cross-entropy of a probability p, with PyTorch's bounds, which keep 0 and 1 finite.
struct ProbabilityBce : Formula<2> {
  template <class T> REEL_HOST_DEVICE T operator()(T p, T target) const {
    const auto bounded = [](T logarithm) { return logarithm < T(-100) ? T(-100) : logarithm; };
    const T of_small = math::log1p_unit(-p);  // 1 - p would round a small p away
    const T of_large = math::log(T(1) - p);
    const T log_of_rest = p < T(0.25) ? of_small : of_large;
    return (target - T(1)) * bounded(log_of_rest) - target * bounded(math::log(p));
  }
};
struct ProbabilityBceGradient : Formula<3> {
  double scale;
  template <class T> REEL_HOST_DEVICE T operator()(T dy, T p, T target) const {
    const T least = 1e-12F;
    const T variance = p * (T(1) - p);
    return dy * T(scale) * (p - target) / (variance < least ? least : variance);
  }
};

#define REEL_FOR_EACH_LOSS_FORMULA(DO)                                                 \
  DO(SquaredError) DO(SquaredErrorGradient) DO(AbsoluteError) DO(AbsoluteErrorGradient) \
  DO(Bce) DO(BceGradient) DO(TiltedBce) DO(TiltedBceSlope)                             \
  DO(ProbabilityBce) DO(ProbabilityBceGradient)
// clang-format on

}  // namespace reel::kernels
