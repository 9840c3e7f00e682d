// Convolution by our own matrix product, which reads patches straight from the images. With few
// channels, writing patches out for cuBLAS would cost more than the arithmetic.
#pragma once

#include <cstdint>

#include "reel/kernels/convolution.h"

namespace reel::kernels::gpu {

/// For the forward pass and the filter's gradient.
bool suits_implicit_patches(const ConvShape& shape);
bool suits_implicit_input_gradient(const ConvShape& shape);

/// The bias and the activation are part of the one launch.
void convolve_implicitly(const Cuda& cuda, const Conv& conv);
void convolve_implicitly(const Cuda& cuda, const ConvInputGradient& conv);
void convolve_implicitly(const Cuda& cuda, const ConvFilterGradient& conv);
std::int64_t implicit_workspace_bytes(const ConvFilterGradient& conv);

}  // namespace reel::kernels::gpu
