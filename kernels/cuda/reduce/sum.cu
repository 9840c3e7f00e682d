#include "reel/kernels/fused.h"
#include "reel/kernels/sum.h"

#include "cuda/reduce/column_sums.cuh"
#include "cuda/runtime/activation.cuh"
#include "cuda/runtime/packs.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// With an activation, `in` is first taken back through it, and that is also kept in `dz`.
template <class T, int Size>
struct Elements {
  const T* in;
  Activation activation = Activation::none;
  const T* y = nullptr;
  T* dz = nullptr;

  __device__ Terms<T, Size> operator()(const Entry& entry) const {
    const Pack<T, Size> pack = gradient_through<Size>(activation, in, y, entry.at);
    if (dz) store(dz + entry.at, pack);
    Terms<T, Size> terms;
    for (int j = 0; j < Size; ++j) terms[j] = pack.values[j];
    return terms;
  }
};

ColumnPlan plan_of(const Sum& sum) { return {sum.in.size(0), sum.in.size(1), sum.in.size(2)}; }

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const Sum& sum) {
  return column_sums_workspace<1>(plan_of(sum));
}

void run(const Cuda& cuda, const Sum& sum) { run(cuda, SumThroughActivation{.sum = sum}); }

std::int64_t workspace_bytes(const Cuda& cuda, const SumThroughActivation& fused) {
  return workspace_bytes(cuda, fused.sum);
}

void run(const Cuda& cuda, const SumThroughActivation& fused) {
  const Sum& sum = fused.sum;
  visit_packs(sum.in.size(2), {sum.in, fused.y, fused.dz}, [&]<class T, int Size>(Pack<T, Size>) {
    const Elements<T, Size> terms{sum.in.data<T>(), fused.activation, fused.y.data<T>(),
                                  fused.dz.data<T>()};
    column_sums<1>(cuda, plan_of(sum), terms,
                   StoreSum<T>{sum.out.data<T>(), sum.scale, sum.accumulate});
  });
}

}  // namespace reel::kernels
