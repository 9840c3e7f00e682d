#pragma once

#include <cstdint>
#include <functional>

#include <benchmark/benchmark.h>

#include "reel/core/tensor.h"

namespace reel::bench {

/// From --device.
Device device();

/// Standard normal float32 numbers on that device, in memory order `order` if one is given.
Tensor random_tensor(const Shape& shape, const Dims& order = {});

/// What one call does, to be shown as a rate. Zero leaves it out.
struct Work {
  double flops = 0;
  double bytes = 0;
};

/// Times `call`, including the device's share of it.
void measure(benchmark::State& state, Work work, const std::function<void()>& call);

}  // namespace reel::bench
