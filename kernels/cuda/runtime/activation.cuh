// All threads take the same branch here, which is cheaper than a kernel for each activation.
#pragma once

#include <cstdint>

#include <cuda_runtime.h>

#include "reel/kernels/functions.h"

#include "cuda/runtime/packs.cuh"

namespace reel::kernels::gpu {

template <class T>
__device__ T activate(Activation activation, T x) {
  return visit_activation(activation, [&](auto function) { return function(x); });
}

/// The pack of dy at i, taken back through the activation that gave y. Without one, y is not read.
template <int Size, class T>
__device__ Pack<T, Size> gradient_through(Activation activation, const T* dy, const T* y,
                                          std::int64_t i) {
  Pack<T, Size> dz = load<Size>(dy + i);
  if (activation == Activation::none) return dz;
  const Pack<T, Size> outputs = load<Size>(y + i);
  for (int j = 0; j < Size; ++j)
    dz.values[j] = through(activation, dz.values[j], outputs.values[j]);
  return dz;
}

}  // namespace reel::kernels::gpu
