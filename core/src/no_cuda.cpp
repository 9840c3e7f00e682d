#include "reel/core/fail.h"

#include "backends.h"

namespace reel {

std::unique_ptr<Backend> make_cuda_backend(int index) {
  fail("cuda:{} is not available: reel was built without the CUDA toolkit; use the cpu", index);
}

int count_cuda_devices() { return 0; }

}  // namespace reel
