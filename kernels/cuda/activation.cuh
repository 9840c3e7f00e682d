// All threads take the same branch here, which is cheaper than a kernel for each activation.
#pragma once

#include <cstdint>

#include <cuda_runtime.h>

#include "reel/kernels/functions.h"

namespace reel::kernels::gpu {

template <class T>
__device__ T activate(Activation activation, T x) {
  return visit_activation(activation, [&](auto function) { return function(x); });
}

/// dy[i], taken back through the activation that gave y[i]. Without one, y is not read.
template <class T>
__device__ T gradient_through(Activation activation, const T* dy, const T* y, std::int64_t i) {
  if (activation == Activation::none) return dy[i];
  return visit_activation(
      activation, [&](auto function) { return GradientOf<decltype(function)>{}(dy[i], y[i]); });
}

}  // namespace reel::kernels::gpu
