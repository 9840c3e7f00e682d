#include "reel/core/visit_dtype.h"
#include "reel/kernels/check_values.h"

#include "cuda/runtime/fault.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void check_values(const T* x, std::int64_t count, Fault::Kind fault, Fault* faults) {
  for (const std::int64_t i : grid_indices(count)) {
    if (deserves(fault, x[i])) report(faults, {fault, double(x[i])});
  }
}

}  // namespace

void run(const Cuda& cuda, const CheckValues& check) {
  visit_floating(check.x.dtype(), [&]<class T>(T) {
    start(cuda, check_values<T>, thread_for_each(check.x.numel()), check.x.data<T>(),
          check.x.numel(), check.fault, cuda.backend->fault_record());
  });
}

}  // namespace reel::kernels
