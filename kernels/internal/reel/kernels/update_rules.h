// The optimizers' arithmetic, as PyTorch defines it, written once for both back ends.
// rule.at<T>(rate, step) gives the function that updates one weight and its `states` numbers.
#pragma once

#include <cmath>
#include <cstdint>

#include "reel/core/host_device.h"
#include "reel/kernels/update.h"

namespace reel::kernels {

struct SgdRule {
  static constexpr int states = 0;
  double weight_decay;

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t) const {
    return [rate = T(rate), decay = T(weight_decay)](T& weight, T gradient, T*) {
      weight -= rate * (gradient + decay * weight);
    };
  }
};

struct MomentumRule {
  static constexpr int states = 1;
  double momentum, weight_decay;
  bool nesterov;

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t) const {
    return [momentum = T(momentum), decay = T(weight_decay), gradient_rate = T(nesterov ? rate : 0),
            velocity_rate = T(nesterov ? rate * momentum : rate)](T& weight, T gradient, T* state) {
      T& velocity = state[0];
      gradient += decay * weight;
      velocity = momentum * velocity + gradient;
      weight -= gradient_rate * gradient + velocity_rate * velocity;
    };
  }
};

struct AdamRule {
  static constexpr int states = 2;
  double momentum;  // beta1
  double beta2, epsilon;
  double weight_decay;     // added to the gradient: Adam
  double decoupled_decay;  // taken from the weight: AdamW

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t step) const {
    // Both bias corrections move into the rate and epsilon, which spares a division a weight.
    const double root = std::sqrt(1 - std::pow(beta2, double(step)));
    const double corrected_rate = rate * root / (1 - std::pow(momentum, double(step)));
    return
        [rate = T(corrected_rate), epsilon = T(epsilon * root), old1 = T(momentum),
         fresh1 = T(1 - momentum), old2 = T(beta2), fresh2 = T(1 - beta2), decay = T(weight_decay),
         keep = T(1 - rate * decoupled_decay)](T& weight, T gradient, T* state) {
          T& mean = state[0];
          T& square = state[1];
          gradient += decay * weight;
          mean = old1 * mean + fresh1 * gradient;
          square = old2 * square + fresh2 * gradient * gradient;
          weight = keep * weight - rate * mean / (std::sqrt(square) + epsilon);
        };
  }
};

struct RmspropRule {
  static constexpr int states = 2;
  double alpha, epsilon, momentum, weight_decay;

  template <class T>
  REEL_HOST_DEVICE auto at(double rate, std::int64_t) const {
    return [rate = T(rate), old = T(alpha), fresh = T(1 - alpha), epsilon = T(epsilon),
            momentum = T(momentum), decay = T(weight_decay)](T& weight, T gradient, T* state) {
      T& square = state[0];
      T& velocity = state[1];
      gradient += decay * weight;
      square = old * square + fresh * gradient * gradient;
      velocity = momentum * velocity + gradient / (std::sqrt(square) + epsilon);
      weight -= rate * velocity;
    };
  }
};

#define REEL_FOR_EACH_RULE(DO) DO(SgdRule) DO(MomentumRule) DO(AdamRule) DO(RmspropRule)

}  // namespace reel::kernels
