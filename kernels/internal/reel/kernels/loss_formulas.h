// Formulas of the losses.
#pragma once

#include "reel/kernels/formula.h"

namespace reel::kernels {

// clang-format off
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

#define REEL_FOR_EACH_LOSS_FORMULA(DO) DO(Bce) DO(BceGradient)
// clang-format on

}  // namespace reel::kernels
