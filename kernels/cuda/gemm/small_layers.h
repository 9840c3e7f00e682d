#pragma once

#include "reel/kernels/gemm.h"

namespace reel::kernels::gpu {

/// A small linear layer is one launch of our own, where cuBLAS would need an epilogue after it.
bool is_small_layer(const Gemm& gemm);
void run_small_layer(const Cuda& cuda, const Gemm& gemm);

}  // namespace reel::kernels::gpu
