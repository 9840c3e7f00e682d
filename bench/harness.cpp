// reel-bench [--device=cpu|cuda[:N]] [--threads=N] [--simd=TARGET] [Google Benchmark's flags]
#include "harness.h"

#include <cstdio>
#include <exception>
#include <string>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/simd.h"
#include "reel/kernels/tensors.h"

namespace reel::bench {
namespace {

Device chosen_device;  // registered benchmarks can take no arguments from main

void print_help() {
  std::puts("reel-bench [--device=cpu|cuda[:N]] [--threads=N] [--simd=TARGET], and:");
  benchmark::PrintDefaultHelp();
}

void run(std::span<char*> arguments) {
  ContextOptions options;
  std::string simd = kernels::simd_targets().front();
  for (const std::string argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--device=")) {
      chosen_device = Device::parse(value);
    } else if (argument.starts_with("--threads=")) {
      options.threads = std::stoi(value);
    } else if (argument.starts_with("--simd=")) {
      simd = value;
    } else {
      fail("unknown flag '{}'; see --help", argument);
    }
  }
  kernels::use_simd_target(simd);
  const Context context(options);
  benchmark::AddCustomContext("device", describe(chosen_device));
  benchmark::AddCustomContext("simd", simd);
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace

Device device() { return chosen_device; }

Tensor random_tensor(const Shape& shape, const Dims& order) {
  const Tensor tensor = normal(shape, 0, 1, RandomStream(0), {.device = device()});
  return order.empty() ? tensor : kernels::in_order(tensor, order);
}

void measure(benchmark::State& state, Work work, const std::function<void()>& call) {
  Context& context = Context::current();
  call();  // fills the pool
  context.wait(device());

  // A GPU is waited for once a batch, so that the wait is not what gets measured.
  const int batch = device().is_cuda() ? 50 : 1;
  while (state.KeepRunningBatch(batch)) {
    for (int i = 0; i < batch; ++i) call();
    context.wait(device());
  }
  constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
  if (work.flops > 0) state.counters["FLOP"] = {work.flops, rate};
  if (work.bytes > 0) state.counters["bytes"] = {work.bytes, rate};
}

}  // namespace reel::bench

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv, reel::bench::print_help);
    reel::bench::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "reel-bench: %s\n", error.what());
    return 1;
  }
}
