#include "reel/kernels/launch.h"

#include "reel/core/fail.h"

#if REEL_HAS_CUDA
#include "reel/core/cuda_backend.h"
#endif

namespace reel::kernels {

Cuda enter_cuda(Device device) {
#if REEL_HAS_CUDA
  if (device.is_dry_run()) return {};
  auto& backend = static_cast<CudaBackend&>(backend_of(device));
  backend.activate();
  return {.backend = &backend};
#else
  fail("{} is not available: reel was built without the CUDA toolkit", to_string(device));
#endif
}

}  // namespace reel::kernels
