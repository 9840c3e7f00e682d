#pragma once

#include <cstdint>

#include "reel/kernels/activation.h"
#include "reel/kernels/launch.h"

namespace reel::kernels::gpu {

/// out = activation(out + bias), where `out` is dense and the bias, if it is defined, runs along
/// the dimension that is last in memory. Finishes a matrix product or a convolution.
void apply_epilogue(const Cuda& cuda, const Tensor& out, const Tensor& bias, Activation activation,
                    const Tensor& slope = {});

}  // namespace reel::kernels::gpu
