#include <numeric>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/fused.h"
#include "reel/kernels/loss_formulas.h"

#include "cpu/runtime/streaming.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

std::int64_t pieces_of(const PairLossWithGradient& kernel) {
  return ceil_div(kernel.x.numel(), task_elements);
}

template <class T, class Loss, class LossGradient>
void run_with(const Cpu& cpu, const PairLossWithGradient& kernel) {
  const T* x = kernel.x.data<T>();
  const T* target = kernel.target.data<T>();
  T* dx = kernel.dx.data<T>();
  auto* sums = reinterpret_cast<double*>(cpu.workspace);
  parallel_ranges(cpu.threads, kernel.x.numel(), 1, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=, gradient = LossGradient{.scale = kernel.scale}, dloss = T(kernel.dloss)] {
      constexpr std::int64_t chunk = 512;
      T losses[chunk];
      double sum = 0;
      for (std::int64_t first = begin; first < end; first += chunk) {
        const std::int64_t count = std::min(chunk, end - first);
        for (const T* array : {x, target}) prefetch(array + first + count, chunk * sizeof(T));
        for (std::int64_t i = 0; i < count; ++i)
          losses[i] = Loss{}(x[first + i], target[first + i]);
        sum += sum_of(count, [&](std::int64_t i) { return losses[i]; });
        if (dx == nullptr) continue;
        REEL_INDEPENDENT
        for (std::int64_t i = first; i < first + count; ++i)
          dx[i] = gradient(dloss, x[i], target[i]);
      }
      sums[begin / task_elements] = sum;
    });
  });
  *kernel.loss.data<T>() = T(kernel.scale * std::accumulate(sums, sums + pieces_of(kernel), 0.0));
}

}  // namespace

std::int64_t workspace_bytes(const Cpu&, const PairLossWithGradient& kernel) {
  return pieces_of(kernel) * std::int64_t{sizeof(double)};
}

void run(const Cpu& cpu, const PairLossWithGradient& kernel) {
  visit_floating(kernel.x.dtype(), [&]<class T>(T) {
    switch (kernel.kind) {
      case PairLoss::squared_error:
        return run_with<T, SquaredError, SquaredErrorGradient>(cpu, kernel);
      case PairLoss::absolute_error:
        return run_with<T, AbsoluteError, AbsoluteErrorGradient>(cpu, kernel);
      case PairLoss::bce: return run_with<T, Bce, BceGradient>(cpu, kernel);
    }
  });
}

}  // namespace reel::kernels
