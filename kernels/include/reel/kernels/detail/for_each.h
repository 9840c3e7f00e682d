#pragma once

#include <tuple>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/cpu.h"
#include "reel/kernels/for_each.h"

#ifdef __CUDACC__
#include "reel/kernels/cuda.cuh"
#endif

namespace reel::kernels {
namespace detail {

/// Calls `use` with a pointer for each of the kernel's tensors.
template <class Kernel, class Use>
void with_pointers(const Kernel& kernel, const Use& use) {
  visit_floating(kernel.tensors[0].dtype(), [&]<class T>(T) {
    std::apply([&](const auto&... each) { use(static_cast<T*>(each.raw_data())...); },
               kernel.tensors);
  });
}

#ifdef __CUDACC__
template <class Body, class... Pointers>
__global__ void call_for_each(std::int64_t count, Body body, Pointers... pointers) {
  for (const std::int64_t i : gpu::grid_indices(count)) body(i, pointers...);
}
#endif

}  // namespace detail

template <class Body, int Operands>
void run(const Cpu& cpu, const ForEach<Body, Operands>& kernel) {
  if (kernel.count == 0) return;
  std::int64_t largest = 0;
  for (const Tensor& each : kernel.tensors) largest = std::max(largest, each.numel());
  detail::with_pointers(kernel, [&](auto*... pointers) {
    const auto on_range = [&](std::int64_t begin, std::int64_t end) {
      cpu::vectorized([=, body = kernel.body] {
        for (std::int64_t i = begin; i < end; ++i) body(i, pointers...);
      });
    };
    cpu::parallel_ranges(cpu.threads, kernel.count, largest / kernel.count, on_range);
  });
}

template <class Body, int Operands>
void run([[maybe_unused]] const Cuda& cuda,
         [[maybe_unused]] const ForEach<Body, Operands>& kernel) {
#ifdef __CUDACC__
  detail::with_pointers(kernel, [&](auto*... pointers) {
    gpu::start(cuda, detail::call_for_each<Body, decltype(pointers)...>,
               gpu::thread_for_each(kernel.count), kernel.count, kernel.body, pointers...);
  });
#else
  detail::fail_without_cuda_kernel(typeid(Body));
#endif
}

}  // namespace reel::kernels
