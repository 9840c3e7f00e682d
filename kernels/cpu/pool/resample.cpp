#include "reel/kernels/resample.h"

#include <algorithm>

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/rows.h"

namespace reel::kernels {

void run(const Cpu& cpu, const Resample& kernel) {
  const std::int64_t channels = kernel.to.size(1);
  const std::int64_t pixels = kernel.to.size(0) * kernel.to.size(2) * kernel.to.size(3);
  if (pixels == 0) return;
  const std::int64_t cost = std::max(kernel.to.numel(), kernel.from.numel()) / pixels;
  visit_floating(kernel.to.dtype(), [&]<class T>(T) {
    const ResampleWindows<T> windows(kernel);
    T* to = kernel.to.data<T>();
    const T* from = kernel.from.data<T>();
    cpu::for_each_row(cpu, pixels, cost, [=](std::int64_t pixel, std::int64_t) {
      T* out = to + pixel * channels;
      std::fill_n(out, channels, T(0));
      windows.for_each_source(pixel, [=](std::int64_t source, T weight) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < channels; ++c) out[c] += weight * from[source * channels + c];
      });
    });
  });
}

}  // namespace reel::kernels
