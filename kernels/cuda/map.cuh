// Defines run() for Map. A .cu file that includes this can instantiate it for its own formulas.
#pragma once

#include <cstdint>
#include <utility>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/walk.h"

#include "grid.cuh"
#include "pack.cuh"

namespace reel::kernels {
namespace gpu {

template <class T, class Formula>
struct MapOperands {
  T* out;
  const T* in[Formula::inputs];
};

/// formula(input(0), input(1), ...)
template <class Formula, class Input>
__device__ auto evaluate(const Formula& formula, const Input& input) {
  return [&]<int... k>(std::integer_sequence<int, k...>) {
    return formula(input(k)...);
  }(std::make_integer_sequence<int, Formula::inputs>());
}

template <class T, class Formula>
__global__ void map_packs(Formula formula, MapOperands<T, Formula> operands, std::int64_t count) {
  const std::int64_t packs = count / Pack<T>::size;
  for (const std::int64_t i : grid_indices(packs)) {
    Pack<T> in[Formula::inputs];
    for (int k = 0; k < Formula::inputs; ++k) {
      in[k] = reinterpret_cast<const Pack<T>*>(operands.in[k])[i];
    }
    Pack<T> out;
    for (int j = 0; j < Pack<T>::size; ++j) {
      out.values[j] = evaluate(formula, [&](int k) { return in[k].values[j]; });
    }
    reinterpret_cast<Pack<T>*>(operands.out)[i] = out;
  }
  for (const std::int64_t from_end : grid_indices(count % Pack<T>::size)) {
    const std::int64_t i = count - 1 - from_end;
    operands.out[i] = evaluate(formula, [&](int k) { return operands.in[k][i]; });
  }
}

template <class T, class Formula>
__global__ void map_strided(Formula formula, MapOperands<T, Formula> operands,
                            const __grid_constant__ Walk walk) {
  for (const std::int64_t i : grid_indices(walk.count)) {
    std::int64_t at[1 + Formula::inputs];
    walk.locate(i, at);
    operands.out[at[0]] = evaluate(formula, [&](int k) { return operands.in[k][at[1 + k]]; });
  }
}

}  // namespace gpu

template <class Formula>
void run(const Cuda& cuda, const Map<Formula>& map) {
  using namespace gpu;
  const Walk walk = plan_walk(map.out, map.in);
  visit_floating(map.out.dtype(), [&]<class T>(T) {
    MapOperands<T, Formula> operands{map.out.template data<T>(), {}};
    bool packed = walk.rank == 1 && walk.strides[0][0] == 1 && is_pack_aligned(operands.out);
    for (int k = 0; k < Formula::inputs; ++k) {
      operands.in[k] = map.in[k].template data<T>();
      packed = packed && walk.strides[1 + k][0] == 1 && is_pack_aligned(operands.in[k]);
    }
    if (packed) {
      start(cuda, map_packs<T, Formula>, thread_for_each(ceil_div(walk.count, Pack<T>::size)),
            map.formula, operands, walk.count);
    } else {
      start(cuda, map_strided<T, Formula>, thread_for_each(walk.count), map.formula, operands,
            walk);
    }
  });
}

}  // namespace reel::kernels
