#include "reel/core/visit_dtype.h"
#include "reel/kernels/sum.h"

#include "column_sums.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
struct Element {
  const T* in;

  __device__ Sums<1> operator()(std::int64_t i, std::int64_t) const { return {in[i]}; }
};

template <class T>
struct StoreSum {
  T* out;
  double scale;
  bool accumulate;

  __device__ void operator()(std::int64_t j, const Sums<1>& sums) const {
    const T sum = T(scale * sums[0]);
    out[j] = accumulate ? out[j] + sum : sum;
  }
};

ColumnPlan plan_of(const Sum& sum) { return {sum.in.size(0), sum.in.size(1), sum.in.size(2)}; }

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const Sum& sum) {
  return column_sums_workspace<1>(plan_of(sum));
}

void run(const Cuda& cuda, const Sum& sum) {
  visit_floating(sum.in.dtype(), [&]<class T>(T) {
    column_sums<1>(cuda, plan_of(sum), Element<T>{sum.in.data<T>()},
                   StoreSum<T>{sum.out.data<T>(), sum.scale, sum.accumulate});
  });
}

}  // namespace reel::kernels
