#pragma once

#include <cuda_bf16.h>

#include "reel/kernels/detail/pack.cuh"

namespace reel::kernels::gpu {

/// Stores the nearest bf16 values. Rounding a pair is one fast instruction.
template <int Size>
__device__ void store_bf16(__nv_bfloat16* to, const Pack<float, Size>& pack) {
  if constexpr (Size == 1) {
    const __nv_bfloat16_raw rounded = __float2bfloat16_rn(pack.values[0]);
    *reinterpret_cast<unsigned short*>(to) = rounded.x;
  } else {
    Pack<unsigned, Size / 2> pairs;
#pragma unroll
    for (int j = 0; j < Size; j += 2) {
      const __nv_bfloat162_raw pair = __floats2bfloat162_rn(pack.values[j], pack.values[j + 1]);
      pairs.values[j / 2] = pair.x | unsigned{pair.y} << 16;
    }
    store(reinterpret_cast<unsigned*>(to), pairs);
  }
}

}  // namespace reel::kernels::gpu
