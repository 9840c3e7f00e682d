#include "reel/kernels/fma_chains.h"

#include <cstring>

#include "reel/kernels/cpu.h"

namespace reel::kernels {
namespace {

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <class Vector>
void run_chains(const Cpu& cpu, const FmaChains& kernel) {
  constexpr std::int64_t lanes = sizeof(Vector) / sizeof(float);
  auto* values = kernel.values.data<float>();
  cpu::parallel_for(cpu.threads, kernel.values.numel() / lanes, [&](std::int64_t task, int) {
    cpu::vectorized([at = values + task * lanes, factor = kernel.factor, steps = kernel.steps] {
      Vector x;
      std::memcpy(&x, at, sizeof x);
      Vector chains[FmaChains::chains];
      for (int i = 0; i < FmaChains::chains; ++i) chains[i] = x + float(i);
      for (std::int64_t step = 0; step < steps; ++step) {
        _Pragma("GCC unroll 12") for (Vector& chain : chains) chain = chain * factor + 1;
      }
      x = Vector{};
      for (const Vector& chain : chains) x += chain;
      std::memcpy(at, &x, sizeof x);
    });
  });
}

}  // namespace

void run(const Cpu& cpu, const FmaChains& kernel) {
  using enum detail::InstructionSet;
  switch (detail::instruction_set()) {
    case avx512: return run_chains<Floats16>(cpu, kernel);
    case avx2: return run_chains<Floats8>(cpu, kernel);
    case baseline: return run_chains<Floats4>(cpu, kernel);
  }
}

}  // namespace reel::kernels
