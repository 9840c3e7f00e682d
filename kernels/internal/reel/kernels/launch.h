// The seam between ops and back ends. A kernel is a struct of arguments with two overloads,
//
//     void run(const Cpu&, const Kernel&);
//     void run(const Cuda&, const Kernel&);
//
// and, if it needs scratch memory, workspace_bytes() for either. Kernels trust their arguments,
// which ops have checked. They never allocate and never wait. Any size may be zero. Tensors are of
// one floating-point dtype unless a comment says otherwise. An output's old contents are not read
// unless `accumulate` is set, and the order of every sum depends on shapes alone.
#pragma once

#include <cstddef>
#include <cstdint>

#include "reel/core/context.h"
#include "reel/core/tensor.h"

namespace reel {
class CudaBackend;
}

namespace reel::kernels {

/// workspace_bytes() is also asked in a dry run, so it gets these with null pointers.
struct Cpu {
  int threads = 1;
  std::byte* workspace = nullptr;
};
struct Cuda {
  CudaBackend* backend = nullptr;
  std::byte* workspace = nullptr;
};

/// Makes the GPU current. Throws in a build without CUDA.
Cuda enter_cuda(Device device);

template <class Target, class Kernel>
void launch_on(Target target, Device device, const Kernel& kernel) {
  Tensor workspace;
  if constexpr (requires { workspace_bytes(target, kernel); }) {
    workspace = Tensor::empty({workspace_bytes(target, kernel)}, {DType::uint8, device});
  }
  if (device.is_dry_run()) return;
  target.workspace = static_cast<std::byte*>(workspace.raw_data());
  run(target, kernel);
}

template <class Kernel>
void launch(Device device, const Kernel& kernel) {
  if (device.is_cpu()) return launch_on(Cpu{Context::current().threads()}, device, kernel);
  [[maybe_unused]] const Cuda cuda = enter_cuda(device);
  if constexpr (REEL_HAS_CUDA) launch_on(cuda, device, kernel);
}

}  // namespace reel::kernels
