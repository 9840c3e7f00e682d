#include "reel/kernels/softmax.h"

#include "reel/core/visit_dtype.h"

#include "cpu/runtime/rows.h"
#include "cpu/runtime/streaming.h"

namespace reel::kernels {

namespace {

using namespace cpu;

// Each step is taken for several rows, whose chains of dependent instructions then overlap.
template <class T>
void softmax_of_rows(T* y, const T* x, std::int64_t rows, std::int64_t length) {
  constexpr std::int64_t together = 4;
  for (std::int64_t first = 0; first < rows; first += together) {
    const std::int64_t count = std::min(together, rows - first);
    T factors[together];
    for (std::int64_t r = 0; r < count; ++r) factors[r] = largest(x + (first + r) * length, length);
    for (std::int64_t r = 0, at = first * length; r < count; ++r, at += length) {
      const T top = factors[r];
      REEL_INDEPENDENT
      for (std::int64_t i = at; i < at + length; ++i) y[i] = math::exp(x[i] - top);
    }
    for (std::int64_t r = 0, at = first * length; r < count; ++r, at += length) {
      factors[r] = static_cast<T>(1 / sum_of(length, [=](std::int64_t i) { return y[at + i]; }));
    }
    for (std::int64_t r = 0, at = first * length; r < count; ++r, at += length) {
      const T factor = factors[r];
      for (std::int64_t i = at; i < at + length; ++i) y[i] *= factor;
    }
  }
}

template <class T>
void softmax_of_long_rows(const Cpu& cpu, T* y, const T* x, std::int64_t rows,
                          std::int64_t length) {
  const bool streams = is_worth_streaming(rows * length * sizeof(T));
  parallel_ranges(cpu.threads, rows, length, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      write_rows(streams, y + begin * length, end - begin, length,
                 [=](T* to, std::int64_t first, std::int64_t count) {
                   const T* from = x + (begin + first) * length;
                   if (streams)
                     prefetch(from + count * length,
                              std::min<std::int64_t>(count * length, 1024) * sizeof(T));
                   softmax_of_rows(to, from, count, length);
                 });
    });
  });
}

}  // namespace

void run(const Cpu& cpu, const Softmax& softmax) {
  visit_floating(softmax.x.dtype(), [&]<class T>(T) {
    T* y = softmax.y.data<T>();
    const T* x = softmax.x.data<T>();
    const std::int64_t count = softmax.x.size(1);
    const bool logarithm = softmax.logarithm;
    if (!logarithm && count >= short_length)
      return softmax_of_long_rows(cpu, y, x, softmax.x.size(0), count);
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
