// For kernels whose threads take 16 bytes at a time if they may, and else single elements.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include <cuda_runtime.h>

#include "reel/core/tensor.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/detail/pack.cuh"

namespace reel::kernels::gpu {

/// Calls body(Pack<T, Size>) for the first tensor's dtype. The pack is the widest if whole ones
/// make up a run of `run` elements and all the tensors start on one. Others than the first may be
/// undefined.
template <class Body>
void visit_packs(std::int64_t run, std::initializer_list<Tensor> tensors, const Body& body) {
  const bool aligned = std::all_of(tensors.begin(), tensors.end(), [](const Tensor& tensor) {
    return is_pack_aligned(tensor.raw_data());
  });
  visit_floating(tensors.begin()->dtype(), [&]<class T>(T) {
    if (aligned && run % Pack<T>::size == 0) return body(Pack<T>{});
    body(Pack<T, 1>{});
  });
}

}  // namespace reel::kernels::gpu
