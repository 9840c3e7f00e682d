#include <type_traits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/random_steps.h"

#include "cuda/runtime/fault.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void random_fill(T* out, std::int64_t count, Distribution distribution) {
  constexpr int per_draw = Distribution::per_block<T>;
  for (const std::int64_t draw : grid_indices(ceil_div(count, per_draw))) {
    T values[per_draw];
    distribution.draw<T>(draw, values);
    for (int j = 0; j < per_draw; ++j) {
      if (draw * per_draw + j < count) out[draw * per_draw + j] = values[j];
    }
  }
}

template <class Step>
__global__ void each_step(std::int64_t count, Step step, [[maybe_unused]] Fault* faults) {
  for (const std::int64_t i : grid_indices(count)) {
    if constexpr (std::is_void_v<decltype(step(i))>) {
      step(i);
    } else if (const Fault fault = step(i); fault.kind != Fault::none) {
      report(faults, fault);
    }
  }
}

struct EachOnCuda {
  const Cuda& cuda;

  template <class Step>
  void operator()(std::int64_t count, const Step& step) const {
    start(cuda, each_step<Step>, thread_for_each(count), count, step, cuda.backend->fault_record());
  }
};

}  // namespace

void run(const Cuda& cuda, const RandomFill& fill) {
  const std::int64_t count = fill.out.numel();
  visit_floating(fill.out.dtype(), [&]<class T>(T) {
    start(cuda, random_fill<T>, thread_for_each(ceil_div(count, Distribution::per_block<T>)),
          fill.out.data<T>(), count, fill.distribution);
  });
}

void run(const Cuda& cuda, const Bernoulli& coins) { steps::run(EachOnCuda{cuda}, coins); }

void run(const Cuda& cuda, const RandomIntegers& integers) {
  steps::run(EachOnCuda{cuda}, integers);
}

void run(const Cuda& cuda, const Categorical& draw) { steps::run(EachOnCuda{cuda}, draw); }

void run(const Cuda& cuda, const RandomPermutation& permutation) {
  steps::run(EachOnCuda{cuda}, permutation);
}

}  // namespace reel::kernels
