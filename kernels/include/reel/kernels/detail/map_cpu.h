// Defines Map's run() for the CPU.
#pragma once

#include "reel/kernels/cpu.h"
#include "reel/kernels/map.h"

namespace reel::kernels {
namespace detail {

/// Whether a formula takes less time than memory does, so that a large result is best streamed.
template <class Formula>
inline constexpr bool is_light = false;

template <class T, class... Choices>
concept OneOf = (std::is_same_v<T, Choices> || ...);

/// Calls `body(data, count)` on contiguous runs that cover the tensors, with the output's run in
/// data[0]. Strided and broadcast operands pass through small buffers.
void for_each_run(int threads, const Tensor& out, std::span<const Tensor> in, bool is_light,
                  cpu::FunctionRef<void(void* const*, std::int64_t)> body);

template <class Formula, class Out, class... In>
void map_run(Formula formula, std::int64_t count, Out* out, const In*... in) {
  cpu::vectorized([=] {
    REEL_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) out[i] = formula(in[i]...);
  });
}

template <class Formula, int Inputs>
struct MapOnCpu {
  const Cpu& cpu;
  const Map<Formula, Inputs>& map;

  template <class T, int... Input>
  void operator()(T, std::integer_sequence<int, Input...>) const {
    for_each_run(cpu.threads, map.out, map.in, is_light<Formula>,
                 [this](void* const* data, std::int64_t count) {
                   map_run(map.formula, count, static_cast<OutputType<Formula, T>*>(data[0]),
                           static_cast<const InputType<Formula, T, Input>*>(data[1 + Input])...);
                 });
  }
};

}  // namespace detail

template <class Formula, int Inputs>
void run(const Cpu& cpu, const Map<Formula, Inputs>& map) {
  detail::visit_map(map, detail::MapOnCpu<Formula, Inputs>{cpu, map});
}

}  // namespace reel::kernels
