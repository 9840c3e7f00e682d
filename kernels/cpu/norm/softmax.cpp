#include "reel/kernels/softmax.h"

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/rows.h"

namespace reel::kernels {

using namespace cpu;

void run(const Cpu& cpu, const Softmax& softmax) {
  visit_floating(softmax.x.dtype(), [&]<class T>(T) {
    T* y = softmax.y.data<T>();
    const T* x = softmax.x.data<T>();
    const std::int64_t count = softmax.x.size(1);
    const bool logarithm = softmax.logarithm;
    const auto on_row = [=](std::int64_t row, SoftmaxScale<T> scale) {
      const std::int64_t at = row * count;
      if (logarithm) {
        const auto log_probability = scale.log_probabilities(x + at);
        REEL_INDEPENDENT
        for (std::int64_t i = 0; i < count; ++i) y[at + i] = log_probability(i);
        return;
      }
      const auto factor = static_cast<T>(1 / scale.total);
      for (std::int64_t i = at; i < at + count; ++i) y[i] *= factor;
    };
    for_each_softmax<T>(cpu, x, softmax.x.size(0), count, logarithm ? nullptr : y, on_row);
  });
}

void run(const Cpu& cpu, const SoftmaxGradient& gradient) {
  visit_floating(gradient.y.dtype(), [&]<class T>(T) {
    T* dx = gradient.dx.data<T>();
    const T* dy = gradient.dy.data<T>();
    const T* y = gradient.y.data<T>();
    const std::int64_t count = gradient.y.size(1);
    const bool logarithm = gradient.logarithm;
    for_each_row(cpu, gradient.y.size(0), count, [=](std::int64_t, std::int64_t at) {
      if (logarithm) {
        const auto sum = static_cast<T>(sum_of(count, [=](std::int64_t i) { return dy[at + i]; }));
        REEL_INDEPENDENT
        for (std::int64_t i = at; i < at + count; ++i) dx[i] = dy[i] - math::exp(y[i]) * sum;
        return;
      }
      const auto dot =
          static_cast<T>(sum_of(count, [=](std::int64_t i) { return dy[at + i] * y[at + i]; }));
      REEL_INDEPENDENT
      for (std::int64_t i = at; i < at + count; ++i) dx[i] = y[i] * (dy[i] - dot);
    });
  });
}

}  // namespace reel::kernels
