#pragma once

#include <span>
#include <utility>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/elementwise.h"

#include "cpu/function_ref.h"
#include "cpu/vectorized.h"

namespace reel::kernels {
namespace cpu {

/// Calls `body(out, in, count)` on contiguous runs that cover the tensors. Strided and broadcast
/// operands pass through small buffers.
template <class T>
void for_each_run(int threads, const Tensor& out, std::span<const Tensor> in,
                  FunctionRef<void(T*, const T* const*, std::int64_t)> body);

template <class T, class Formula, std::size_t... Input>
void map_runs(int threads, const Map<Formula>& map, std::index_sequence<Input...>) {
  const auto on_run = [formula = map.formula](T* out, const T* const* in, std::int64_t count) {
    vectorized([=, ... input = in[Input]] {
      REEL_INDEPENDENT
      for (std::int64_t i = 0; i < count; ++i) out[i] = formula(input[i]...);
    });
  };
  for_each_run<T>(threads, map.out, map.in, on_run);
}

}  // namespace cpu

template <class Formula>
void run(const Cpu& cpu, const Map<Formula>& map) {
  visit_floating(map.out.dtype(), [&]<class T>(T) {
    cpu::map_runs<T>(cpu.threads, map, std::make_index_sequence<Formula::inputs>());
  });
}

}  // namespace reel::kernels
