// What a GPU needs beside its driver to serve reel.
#pragma once

#include <cuda_runtime_api.h>

namespace reel {

/// Queues a kernel that does nothing. It is compiled as all others are, so if the driver cannot
/// load it, it can load none.
cudaError_t launch_empty_kernel(cudaStream_t stream);

/// For dlsym. cuBLAS is not linked: that would cost every program time and memory at its start, and
/// stop it from starting where cuBLAS is missing.
void* open_cublas();

}  // namespace reel
