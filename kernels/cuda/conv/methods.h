// The ways to convolve. Each gets a batch that is not empty, in tensors of at most 2^30 elements.
#pragma once

#include <cstdint>

#include "reel/kernels/fused.h"

namespace reel::kernels::gpu {

/// Our own matrix product, which reads patches straight from the images.
namespace implicit {
void convolve(const Cuda& cuda, const Conv& conv);
void convolve(const Cuda& cuda, const ConvInputGradient& conv);
void convolve(const Cuda& cuda, const ConvGradients& conv);
std::int64_t workspace_bytes(const ConvGradients& conv);
}  // namespace implicit

/// For groups of one input and one output channel, which make no matrix product.
namespace depthwise {
void convolve(const Cuda& cuda, const Conv& conv);
void convolve(const Cuda& cuda, const ConvInputGradient& conv);
void convolve(const Cuda& cuda, const ConvFilterGradient& conv);
std::int64_t workspace_bytes(const ConvFilterGradient& conv);
}  // namespace depthwise

}  // namespace reel::kernels::gpu
