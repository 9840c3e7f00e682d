// Defines Map's run() for CUDA.
#pragma once

#include "reel/kernels/cuda.cuh"
#include "reel/kernels/detail/pack.cuh"
#include "reel/kernels/detail/walk.h"
#include "reel/kernels/map.h"

namespace reel::kernels {
namespace detail {

/// The elements that a thread takes at once: sixteen bytes of the widest operand.
template <class... T>
inline constexpr int pack_size = gpu::widest_access_bytes / std::max({sizeof(T)...});

template <class Out, int Size, class Formula, class... In>
__device__ gpu::Pack<Out, Size> map_pack(const Formula& formula, gpu::Pack<In, Size>... in) {
  gpu::Pack<Out, Size> out;
  for (int i = 0; i < Size; ++i) out.values[i] = formula(in.values[i]...);
  return out;
}

template <class Formula, class Out, class... In>
__global__ void map_packs(Formula formula, std::int64_t count, Out* out, const In*... in) {
  constexpr int size = pack_size<Out, In...>;
  for (const std::int64_t i : gpu::grid_indices(count / size)) {
    reinterpret_cast<gpu::Pack<Out, size>*>(out)[i] =
        map_pack<Out, size>(formula, reinterpret_cast<const gpu::Pack<In, size>*>(in)[i]...);
  }
  for (const std::int64_t from_end : gpu::grid_indices(count % size)) {
    out[count - 1 - from_end] = formula(in[count - 1 - from_end]...);
  }
}

template <class Formula, int... Input, class... In>
__device__ auto map_element(const Formula& formula, const std::int64_t* at,
                            std::integer_sequence<int, Input...>, const In*... in) {
  return formula(in[at[Input]]...);
}

template <class Formula, class Out, class... In>
__global__ void map_strided(Formula formula, const __grid_constant__ Walk walk, Out* out,
                            const In*... in) {
  constexpr int inputs = sizeof...(In);
  for (const std::int64_t i : gpu::grid_indices(walk.count)) {
    std::int64_t at[1 + inputs];
    walk.locate(i, at);
    out[at[0]] = map_element(formula, at + 1, std::make_integer_sequence<int, inputs>(), in...);
  }
}

template <class Formula, int Inputs>
struct MapOnCuda {
  const Cuda& cuda;
  const Map<Formula, Inputs>& map;

  template <class T, int... Input>
  void operator()(T, std::integer_sequence<int, Input...>) const {
    start(static_cast<OutputType<Formula, T>*>(map.out.raw_data()),
          static_cast<const InputType<Formula, T, Input>*>(map.in[Input].raw_data())...);
  }

  template <class Out, class... In>
  void start(Out* out, const In*... in) const {
    const Walk walk = plan_walk(map.out, map.in);
    if (walk.is_one_run(1 + Inputs) && gpu::is_pack_aligned(out) &&
        (gpu::is_pack_aligned(in) && ...)) {
      gpu::start(cuda, map_packs<Formula, Out, In...>,
                 gpu::thread_for_each(ceil_div(walk.count, pack_size<Out, In...>)), map.formula,
                 walk.count, out, in...);
    } else {
      gpu::start(cuda, map_strided<Formula, Out, In...>, gpu::thread_for_each(walk.count),
                 map.formula, walk, out, in...);
    }
  }
};

}  // namespace detail

template <class Formula, int Inputs>
void run(const Cuda& cuda, const Map<Formula, Inputs>& map) {
  detail::visit_map(map, detail::MapOnCuda<Formula, Inputs>{cuda, map});
}

}  // namespace reel::kernels
