#include "reel/kernels/adaptive_pooling.h"

#include <algorithm>

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/rows.h"

namespace reel::kernels {

void run(const Cpu& cpu, const AdaptiveAvgPool& pool) {
  const AdaptiveWindows windows(pool);
  const std::int64_t channels = pool.to.size(1);
  const std::int64_t pixels = pool.to.size(0) * pool.to.size(2) * pool.to.size(3);
  if (pixels == 0) return;
  const std::int64_t cost = std::max(pool.to.numel(), pool.from.numel()) / pixels;
  visit_floating(pool.to.dtype(), [&]<class T>(T) {
    T* to = pool.to.data<T>();
    const T* from = pool.from.data<T>();
    cpu::for_each_row(cpu, pixels, cost, [=](std::int64_t pixel, std::int64_t) {
      T* out = to + pixel * channels;
      std::fill_n(out, channels, T(0));
      windows.for_each_source<T>(pixel, [=](std::int64_t source, T weight) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < channels; ++c) out[c] += weight * from[source * channels + c];
      });
    });
  });
}

}  // namespace reel::kernels
