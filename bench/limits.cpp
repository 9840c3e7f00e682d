// What the processor can do at best, to hold the other benchmarks to.
#include "reel/core/context.h"
#include "reel/kernels/cpu.h"

#include "harness.h"

namespace reel::bench {
namespace {

using namespace kernels::cpu;

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

// Twelve independent chains of multiply-adds, in registers.
template <class Vector>
void ceiling_with(benchmark::State& state) {
  constexpr int lanes = sizeof(Vector) / sizeof(float);
  constexpr std::int64_t steps = 1 << 18;
  const int threads = Context::current().threads();
  const auto chains = [] {
    float factor = 0.999F;
    benchmark::DoNotOptimize(factor);
    Vector sums[12];
    for (int i = 0; i < 12; ++i) sums[i] = Vector{} + factor * float(i);
    for (std::int64_t step = 0; step < steps; ++step) {
      _Pragma("GCC unroll 12") for (Vector& sum : sums) sum = sum * factor + factor;
    }
    Vector total = {};
    for (const Vector& sum : sums) total += sum;
    benchmark::DoNotOptimize(total[0] + total[lanes - 1]);
  };
  measure(state, {.flops = 2.0 * 12 * lanes * steps * threads},
          [&] { parallel_for(threads, threads, [&](std::int64_t, int) { vectorized(chains); }); });
}

void fma_ceiling(benchmark::State& state) {
  using enum kernels::detail::InstructionSet;
  switch (kernels::detail::instruction_set()) {
    case avx512: return ceiling_with<Floats16>(state);
    case avx2: return ceiling_with<Floats8>(state);
    case baseline: return ceiling_with<Floats4>(state);
  }
}
BENCHMARK(fma_ceiling)->UseRealTime();

// a += b, on arrays far larger than the caches.
void memory_bandwidth(benchmark::State& state) {
  constexpr std::int64_t count = 1 << 26;
  const Tensor arrays[] = {Tensor::empty({count}), Tensor::empty({count})};
  auto* a = arrays[0].data<float>();
  auto* b = arrays[1].data<float>();
  std::fill_n(a, count, 1.0F);
  std::fill_n(b, count, 2.0F);
  const auto add = [=](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      REEL_INDEPENDENT
      for (std::int64_t i = begin; i < end; ++i) a[i] += b[i];
    });
  };
  measure(state, {.bytes = 12.0 * count},
          [&] { parallel_ranges(Context::current().threads(), count, 1, add); });
}
BENCHMARK(memory_bandwidth)->UseRealTime();

}  // namespace
}  // namespace reel::bench
