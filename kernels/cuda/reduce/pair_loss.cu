#include "reel/kernels/fused.h"
#include "reel/kernels/loss_formulas.h"

#include "cuda/runtime/grid_sum.cuh"
#include "cuda/runtime/packs.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Returns the loss, and sets its gradient.
template <class T>
__device__ T compare(PairLoss kind, double scale, T dloss, T x, T target, T& dx) {
  const auto by = [&](auto loss, auto gradient) {
    gradient.scale = scale;
    dx = gradient(dloss, x, target);
    return loss(x, target);
  };
  switch (kind) {
    case PairLoss::squared_error: return by(SquaredError{}, SquaredErrorGradient{});
    case PairLoss::absolute_error: return by(AbsoluteError{}, AbsoluteErrorGradient{});
    default: return by(Bce{}, BceGradient{});
  }
}

template <class T, int Size>
__global__ void compare_pairs(GridSum<T> loss, T dloss, T* dx, const T* x, const T* target,
                              std::int64_t count, PairLoss kind) {
  double sum = 0;
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const Pack<T, Size> guesses = load<Size>(x + pack * Size);
    const Pack<T, Size> targets = load<Size>(target + pack * Size);
    Pack<T, Size> slopes;
    for (int j = 0; j < Size; ++j) {
      sum +=
          compare(kind, loss.scale, dloss, guesses.values[j], targets.values[j], slopes.values[j]);
    }
    store(dx + pack * Size, slopes);
  }
  loss.add(block_sum(sum));
}

Grid grid_of(const PairLossWithGradient& fused) {
  constexpr int per_thread = 8;
  const std::int64_t threads = ceil_div(fused.x.numel(), per_thread);
  return block_for_each(ceil_div(threads, block_threads), threads);
}

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const PairLossWithGradient& fused) {
  return grid_sum_workspace(grid_of(fused));
}

void run(const Cuda& cuda, const PairLossWithGradient& fused) {
  const std::int64_t count = fused.x.numel();
  visit_packs(count, {fused.dx, fused.x, fused.target}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, compare_pairs<T, Size>, grid_of(fused),
          GridSum<T>(cuda, fused.loss.data<T>(), fused.scale), T(fused.dloss), fused.dx.data<T>(),
          fused.x.data<T>(), fused.target.data<T>(), count, fused.kind);
  });
}

}  // namespace reel::kernels
