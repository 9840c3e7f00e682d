#pragma once

#include "reel/core/cuda_backend.h"
#include "reel/kernels/cuda.cuh"

namespace reel::kernels::gpu {

/// Null for an undefined tensor.
template <class T>
T* optional_data(const Tensor& tensor) {
  return tensor.defined() ? tensor.data<T>() : nullptr;
}

}  // namespace reel::kernels::gpu
