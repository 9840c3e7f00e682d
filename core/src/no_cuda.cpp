#include "reel/core/copy_stream.h"
#include "reel/core/fail.h"

#include "backends.h"

namespace reel {

namespace {

[[noreturn]] void refuse(int index) {
  fail("cuda:{} is not available: reel was built without the CUDA toolkit; use the cpu", index);
}

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(int index) { refuse(index); }

PinnedContext::PinnedContext(Device gpu) { refuse(gpu.index()); }

std::unique_ptr<CopyStream> make_copy_stream(Device gpu) { refuse(gpu.index()); }

void begin_cuda_capture(Backend&) { refuse(0); }

std::function<void()> end_cuda_capture(Backend&) { refuse(0); }

bool has_cuda_driver() { return false; }

int count_cuda_devices() { return 0; }

bool has_tensor_cores_for_float32(int index) { refuse(index); }

}  // namespace reel
