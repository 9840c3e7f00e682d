// Stands in for <cuda_runtime.h> when a C++ compiler builds a .cu file. Types, error codes and
// prototypes come from NVIDIA's own headers, so they cannot drift from the real ones.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <cuda_runtime_api.h>
#include <vector_functions.h>

#include "device.h"
#include "intrinsics.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names

// The tags end up in symbol names, where the simulator finds every kernel and shared variable.
// One copy of a shared variable is enough, because blocks run one at a time.
#undef __global__
#define __global__ __attribute__((abi_tag("cuda_kernel")))
#undef __shared__
#define __shared__ static __attribute__((abi_tag("cuda_shared")))
#undef __launch_bounds__
#define __launch_bounds__(...)

namespace reel::sim {

/// For dlopen. Null is the program itself, which has the simulated cuBLAS.
extern const char* cublas_file;

inline constexpr std::size_t max_parameter_bytes = 32764;

template <class... Parameters>
constexpr std::size_t parameter_bytes() {
  std::size_t end = 0;
  ((end += (alignof(Parameters) - end % alignof(Parameters)) % alignof(Parameters),
    end += sizeof(Parameters)),  // NOLINT(bugprone-sizeof-expression): pointers are parameters too
   ...);
  return end;
}

template <class T>
const void* pointer_or_null(const T& argument) {
  if constexpr (std::is_convertible_v<T, const void*> && std::is_pointer_v<T>) {
    return static_cast<const void*>(argument);
  } else {
    return nullptr;
  }
}

template <class... Parameters>
cudaError_t launch_kernel(const cudaLaunchConfig_t& config, void (*kernel)(Parameters...),
                          const std::type_identity_t<Parameters>&... arguments) {
  static_assert(parameter_bytes<Parameters...>() <= max_parameter_bytes,
                "a kernel's parameters may take at most 32,764 bytes");
  static_assert((std::is_trivially_copyable_v<Parameters> && ...),
                "a kernel's parameters are copied byte by byte");
  const auto closure = [kernel, arguments...] { kernel(arguments...); };
  using Closure = decltype(closure);
  static_assert(alignof(Closure) <= alignof(std::max_align_t));

  const std::array<const void*, sizeof...(Parameters)> pointers{pointer_or_null(arguments)...};
  return launch(config, {.kernel = reinterpret_cast<const void*>(kernel),
                         .closure = std::as_bytes(std::span(&closure, 1)),
                         .call = [](const void* copy) { (*static_cast<Closure*>(copy))(); },
                         .pointer_arguments = pointers});
}

}  // namespace reel::sim

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  return reel::sim::launch_kernel(*config, kernel, std::forward<Arguments>(arguments)...);
}

template <class T>
cudaError_t cudaMalloc(T** pointer, std::size_t bytes) {
  return cudaMalloc(reinterpret_cast<void**>(pointer), bytes);
}

template <class T>
cudaError_t cudaMallocHost(T** pointer, std::size_t bytes) {
  return cudaMallocHost(reinterpret_cast<void**>(pointer), bytes);
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
