#pragma once

#include <cuda_runtime_api.h>

namespace reel {

/// Throws if `status` is an error, naming the call.
void check_cuda(cudaError_t status, const char* call);

}  // namespace reel
