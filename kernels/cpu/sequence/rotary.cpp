#include "reel/kernels/rotary.h"

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/rows.h"

namespace reel::kernels {

void run(const Cpu& cpu, const Rotary& kernel) {
  visit_floating(kernel.x.dtype(), [&]<class T>(T) {
    const RotaryView<T> view(kernel);
    cpu::for_each_row(cpu, view.lines, 2 * view.pairs, [view](std::int64_t line, std::int64_t) {
      const auto turn = view.turn(line);
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < view.pairs; ++j) turn(j);
    });
  });
}

}  // namespace reel::kernels
