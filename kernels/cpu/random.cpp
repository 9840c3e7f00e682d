#include "reel/kernels/random.h"

#include "reel/core/visit_dtype.h"

#include "cpu/parallel.h"
#include "cpu/vectorized.h"

namespace reel::kernels {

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

}  // namespace reel::kernels
