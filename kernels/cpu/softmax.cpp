#include "reel/kernels/softmax.h"

#include <limits>

#include "reel/core/fault.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/math.h"

#include "cpu/parallel.h"
#include "cpu/vectorized.h"

namespace reel::kernels {
namespace {

using namespace cpu;

// Calls `body(row, offset of the row)`.
template <class Body>
void for_each_row(const Cpu& cpu, const Tensor& matrix, const Body& body) {
  const std::int64_t length = matrix.size(1);
  parallel_ranges(cpu.threads, matrix.size(0), length, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for (std::int64_t row = begin; row < end; ++row) body(row, row * length);
    });
  });
}

// May pass over a NaN, which reaches the result through the exponentials all the same.
template <class T>
T largest(const T* x, std::int64_t count) {
  return fold(
      count, -std::numeric_limits<T>::infinity(), [=](std::int64_t i) { return x[i]; },
      [](T a, T b) { return a > b ? a : b; });
}

// Writes numbers in proportion to softmax(x), and returns their sum.
template <class T>
double exponentials(const T* x, std::int64_t count, T* out) {
  const T top = largest(x, count);
  REEL_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) out[i] = math::exp(x[i] - top);
  return sum_of(count, [=](std::int64_t i) { return out[i]; });
}

// The class indices, checked, or null if the target holds probabilities.
const std::int64_t* checked_classes(const Tensor& target, std::int64_t classes) {
  if (target.dtype() != DType::int64) return nullptr;
  const auto* indices = target.data<std::int64_t>();
  for (const std::int64_t index : std::span(indices, target.numel())) {
    if (index < 0 || index >= classes) {
      throw_fault({Fault::class_index, static_cast<double>(index), classes});
    }
  }
  return indices;
}

}  // namespace

void run(const Cpu& cpu, const Softmax& softmax) {
  visit_floating(softmax.x.dtype(), [&]<class T>(T) {
    T* y = softmax.y.data<T>();
    const T* x = softmax.x.data<T>();
    const std::int64_t count = softmax.x.size(1);
    for_each_row(cpu, softmax.x, [=](std::int64_t, std::int64_t at) {
      const auto scale = static_cast<T>(1 / exponentials(x + at, count, y + at));
      for (std::int64_t i = at; i < at + count; ++i) y[i] *= scale;
    });
  });
}

void run(const Cpu& cpu, const SoftmaxGradient& gradient) {
  visit_floating(gradient.y.dtype(), [&]<class T>(T) {
    T* dx = gradient.dx.data<T>();
    const T* dy = gradient.dy.data<T>();
    const T* y = gradient.y.data<T>();
    const std::int64_t count = gradient.y.size(1);
    for_each_row(cpu, gradient.y, [=](std::int64_t, std::int64_t at) {
      const auto dot =
          static_cast<T>(sum_of(count, [=](std::int64_t i) { return dy[at + i] * y[at + i]; }));
      REEL_INDEPENDENT
      for (std::int64_t i = at; i < at + count; ++i) dx[i] = y[i] * (dy[i] - dot);
    });
  });
}

void run(const Cpu& cpu, const CrossEntropy& entropy) {
  const std::int64_t count = entropy.logits.size(1);
  if (entropy.logits.numel() == 0) return;  // no indices would look like probabilities
  const std::int64_t* classes = checked_classes(entropy.target, count);
  visit_floating(entropy.logits.dtype(), [&]<class T>(T) {
    T* losses = entropy.losses.data<T>();
    const T* logits = entropy.logits.data<T>();
    const T* target = classes ? nullptr : entropy.target.data<T>();
    for_each_row(cpu, entropy.logits, [=](std::int64_t row, std::int64_t at) {
      const T* x = logits + at;
      const T top = largest(x, count);
      const auto log_sum = static_cast<T>(
          std::log(sum_of(count, [=](std::int64_t i) { return math::exp(x[i] - top); })));
      const auto surprise = [=](std::int64_t i) { return log_sum - (x[i] - top); };
      if (classes) {
        losses[row] = surprise(classes[row]);
        return;
      }
      losses[row] = static_cast<T>(sum_of(count, [=](std::int64_t i) {
        const T term = target[at + i] * surprise(i);
        return target[at + i] == 0 ? T(0) : term;
      }));
    });
  });
}

void run(const Cpu& cpu, const CrossEntropyGradient& gradient) {
  const std::int64_t count = gradient.logits.size(1);
  if (gradient.logits.numel() == 0) return;  // no indices would look like probabilities
  const std::int64_t* classes = checked_classes(gradient.target, count);
  visit_floating(gradient.logits.dtype(), [&]<class T>(T) {
    T* dlogits = gradient.dlogits.data<T>();
    const T* logits = gradient.logits.data<T>();
    const T* target = classes ? nullptr : gradient.target.data<T>();
    const auto scale = static_cast<T>(gradient.scale * *gradient.dloss.data<T>());
    for_each_row(cpu, gradient.logits, [=](std::int64_t row, std::int64_t at) {
      T* out = dlogits + at;
      const double total = exponentials(logits + at, count, out);
      const double mass =
          classes ? 1 : sum_of(count, [=](std::int64_t i) { return target[at + i]; });
      const auto weight = static_cast<T>(scale * mass / total);
      for (std::int64_t i = 0; i < count; ++i) out[i] *= weight;
      if (classes) {
        out[classes[row]] -= scale;
        return;
      }
      REEL_INDEPENDENT
      for (std::int64_t i = 0; i < count; ++i) out[i] -= scale * target[at + i];
    });
  });
}

}  // namespace reel::kernels
