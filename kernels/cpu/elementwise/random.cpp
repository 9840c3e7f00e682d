#include "reel/kernels/random.h"

#include <mutex>
#include <type_traits>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/random_steps.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/vectorized.h"

namespace reel::kernels {
namespace {

struct EachOnCpu {
  static constexpr std::int64_t step_cost = 4;
  int threads;

  template <class Step>
  void operator()(std::int64_t count, const Step& step) const {
    if constexpr (std::is_void_v<decltype(step(0))>) {
      cpu::parallel_ranges(threads, count, step_cost, [&](std::int64_t begin, std::int64_t end) {
        cpu::vectorized([=] {
          REEL_INDEPENDENT
          for (std::int64_t i = begin; i < end; ++i) step(i);
        });
      });
    } else {
      check(count, step);
    }
  }

  // Throws the fault of the lowest index.
  template <class Step>
  void check(std::int64_t count, const Step& step) const {
    std::mutex mutex;
    Fault first;
    std::int64_t first_index = count;
    cpu::parallel_ranges(threads, count, step_cost, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const Fault fault = step(i);
        if (fault.kind == Fault::none) continue;
        const std::scoped_lock lock(mutex);
        if (i < first_index) first = fault;
        first_index = std::min(first_index, i);
        return;
      }
    });
    if (first.kind != Fault::none) throw_fault(first);
  }
};

}  // namespace

void run(const Cpu& cpu, const RandomFill& fill) {
  visit_floating(fill.out.dtype(), [&]<class T>(T) {
    constexpr std::int64_t per_block = Distribution::per_block<T>;
    const std::int64_t count = fill.out.numel();
    T* out = fill.out.data<T>();
    const auto on_blocks = [&](std::int64_t begin, std::int64_t end) {
      cpu::vectorized([=, distribution = fill.distribution] {
        for (std::int64_t block = begin; block < end; ++block) {
          T values[per_block];
          distribution.draw(block, values);
          for (std::int64_t i = 0; i < per_block && block * per_block + i < count; ++i) {
            out[block * per_block + i] = values[i];
          }
        }
      });
    };
    cpu::parallel_ranges(cpu.threads, ceil_div(count, per_block), per_block, on_blocks);
  });
}

void run(const Cpu& cpu, const Bernoulli& coins) { steps::run(EachOnCpu{cpu.threads}, coins); }

void run(const Cpu& cpu, const RandomIntegers& integers) {
  steps::run(EachOnCpu{cpu.threads}, integers);
}

void run(const Cpu& cpu, const Categorical& draw) { steps::run(EachOnCpu{cpu.threads}, draw); }

void run(const Cpu& cpu, const RandomPermutation& permutation) {
  steps::run(EachOnCpu{cpu.threads}, permutation);
}

}  // namespace reel::kernels
