// What a device can do at best, to hold the other benchmarks to.
#include <algorithm>

#include "reel/autograd/ops.h"
#include "reel/bench/bench.h"
#include "reel/core/context.h"
#include "reel/core/stopwatch.h"
#include "reel/kernels/cpu.h"
#include "reel/kernels/fma_chains.h"
#include "reel/kernels/tensors.h"

#include "suite/suite.h"

namespace reel {
namespace bench {
namespace {

// Keeps the best call of a quarter of a second: whatever disturbs one only makes it slower.
class BestRate final : public Bench {
 public:
  using Bench::Bench;

  void measure(Work work, const std::function<void()>& call) override {
    const Stopwatch total;
    for (int round = 0; round < 5 || total.seconds() < 0.25; ++round) {
      const Stopwatch one;
      call();
      Context::current().wait(device());
      const double seconds = one.seconds();
      best.flops = std::max(best.flops, work.flops / seconds);
      best.bytes = std::max(best.bytes, work.bytes / seconds);
    }
  }

  MachineLimits best;
};

}  // namespace

void fma_ceiling(Bench& bench) {
  const Context& context = Context::current();
  if (context.options().precision != Precision::float32) {  // only a GEMM reaches the tensor cores
    constexpr std::int64_t side = 8192;
    const Tensor a = bench.random({side, side});
    bench.measure({.flops = 2.0 * side * side * side}, [&] { matmul(a, a); });
    return;
  }
  const bool is_gpu = bench.device().is_cuda();
  const std::int64_t count = is_gpu ? 1 << 20 : 8 * kernels::FmaChains::lanes * context.threads();
  const kernels::FmaChains chains{ones({count}, {.device = bench.device()}), 0.999F,
                                  is_gpu ? 1 << 12 : 1 << 17};
  bench.measure({.flops = chains.flops()}, [&] { launch(bench.device(), chains); });
}

// On arrays far larger than the caches. The CPU adds in place, and so reads no line only to write
// it.
void memory_bandwidth(Bench& bench) {
  constexpr std::int64_t count = 1 << 26;
  const Tensor a = ones({count}, {.device = bench.device()});
  const Tensor b = ones({count}, {.device = bench.device()});
  const Work work{.bytes = 12.0 * count};
  if (bench.device().is_cuda()) {
    bench.measure(work, [&] { Var(a) + Var(b); });
    return;
  }
  const auto add = [to = a.data<float>(), from = b.data<float>()](std::int64_t begin,
                                                                  std::int64_t end) {
    kernels::cpu::vectorized([=] {
      REEL_INDEPENDENT
      for (std::int64_t i = begin; i < end; ++i) to[i] += from[i];
    });
  };
  bench.measure(
      work, [&] { kernels::cpu::parallel_ranges(Context::current().threads(), count, 1, add); });
}

}  // namespace bench

MachineLimits measure_limits(Device device) {
  const Context scratch(Context::current().options());  // gives the large arrays back
  bench::BestRate rates(device);
  bench::fma_ceiling(rates);
  bench::memory_bandwidth(rates);
  return rates.best;
}

}  // namespace reel
