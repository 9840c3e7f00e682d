#include <string>

#include <cuda_runtime.h>
#include <dlfcn.h>

#include "reel/core/cuda_probe.h"
#include "reel/core/error.h"

namespace reel {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t launch_empty_kernel(cudaStream_t stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = dim3(1);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, do_nothing);
}

void* open_cublas() {
  void* library = dlopen(REEL_CUBLAS_LIBRARY, RTLD_NOW);
  if (library != nullptr) return library;
  throw Error(std::string("cannot load cuBLAS: ") + dlerror() +
              "; install it, or add its folder to LD_LIBRARY_PATH");
}

}  // namespace reel
