// The seam between ops and back ends. A kernel is a struct of arguments with two overloads,
//
//     void run(const Cpu&, const Kernel&);
//     void run(const Cuda&, const Kernel&);
//
// and, if it needs scratch memory, workspace_bytes() for either. If it may round its operands on
// the CPU, rounds() tells whether it does. Kernels trust their arguments, which ops have checked.
// They never allocate and never wait. Any size may be zero. Tensors are of one floating-point dtype
// unless a comment says otherwise. An output's old contents are not read unless `accumulate` is
// set, and the order of every sum depends on shapes alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <typeinfo>

#include "reel/core/config.h"
#include "reel/core/context.h"
#include "reel/core/tensor.h"

struct CUstream_st;  // NOLINT(readability-identifier-naming): what a cudaStream_t points to

namespace reel {
class CudaBackend;
}

namespace reel::kernels {

/// workspace_bytes() is also asked in a dry run, so it gets these with null pointers.
struct Cpu {
  int threads = 1;
  std::byte* workspace = nullptr;
  /// Whether products may round their float32 operands to bf16: the context asks for it, and this
  /// processor gains by it.
  bool may_round = false;
};
/// What a CUDA kernel runs with.
struct Cuda {
  /// All of a kernel's work goes on this stream.
  CUstream_st* stream = nullptr;
  std::byte* workspace = nullptr;
  CudaBackend* backend = nullptr;  ///< for reel's own kernels
  unsigned* arrivals = nullptr;    ///< likewise
};

namespace detail {

[[noreturn]] void fail_without_cuda_kernel(const std::type_info& kernel);

/// Lives for one launch: the one place that every kernel passes.
class Launch {
 public:
  Launch(Device device, const std::type_info& kernel);
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// The current context's.
  static Cpu cpu();
  /// Makes the GPU current. Throws in a build without CUDA.
  Cuda enter_cuda() const;

  template <class Target, class Kernel>
  void run_on(Target target, const Kernel& kernel) const {
    if constexpr (requires { rounds(target, kernel); }) {
      if (target.may_round) report_product(rounds(target, kernel));
    }
    Tensor workspace;
    if constexpr (requires { workspace_bytes(target, kernel); }) {
      const Shape bytes{workspace_bytes(target, kernel)};
      workspace = Tensor::empty(bytes, {DType::uint8, device_});
    }
    if (device_.is_dry_run()) return;
    target.workspace = static_cast<std::byte*>(workspace.raw_data());
    run(target, kernel);
  }

 private:
  void report_product(bool rounds) const;

  Device device_;
};

}  // namespace detail

/// Runs the kernel on the device; a dry run only counts its workspace.
template <class Kernel>
void launch(Device device, const Kernel& kernel) {
  const detail::Launch scope(device, typeid(Kernel));
  if (device.is_cpu()) return scope.run_on(detail::Launch::cpu(), kernel);
  [[maybe_unused]] const Cuda cuda = scope.enter_cuda();
  if constexpr (REEL_HAS_CUDA && requires { run(cuda, kernel); }) {
    scope.run_on(cuda, kernel);
  } else {
    detail::fail_without_cuda_kernel(typeid(Kernel));
  }
}

}  // namespace reel::kernels
