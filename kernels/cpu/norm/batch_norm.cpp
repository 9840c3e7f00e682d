#include "reel/kernels/batch_norm.h"

#include "reel/core/visit_dtype.h"
#include "reel/kernels/functions.h"

#include "cpu/reduce/column_sums.h"

namespace reel::kernels {
namespace {

using namespace cpu;

ColumnSums<2> channel_sums(const Tensor& x) { return {1, x.size(0), x.size(1)}; }

// The forward pass's tensors. `i` is an element and `c` its channel.
template <class T, class Function>
struct Forward {
  explicit Forward(const BatchNorm& norm)
      : y(norm.y.data<T>()),
        x(norm.x.data<T>()),
        mean(norm.mean.data<T>()),
        inverse_deviation(norm.inverse_deviation.data<T>()),
        weight(norm.weight.data<T>()),
        bias(norm.bias.data<T>()) {}

  T xhat(std::int64_t i, std::int64_t c) const { return (x[i] - mean[c]) * inverse_deviation[c]; }
  T output(std::int64_t i, std::int64_t c) const {
    return Function{}(xhat(i, c) * weight[c] + bias[c]);
  }
  T dz(T dy, std::int64_t i) const {
    if constexpr (std::is_same_v<Function, Identity>) return dy;
    return GradientOf<Function>{}(dy, y[i]);
  }

  T* y;
  const T *x, *mean, *inverse_deviation, *weight, *bias;
};

template <class Body>
void visit_forward(const BatchNorm& norm, const Body& body) {
  visit_floating(norm.x.dtype(), [&]<class T>(T) {
    visit_activation(norm.activation,
                     [&]<class Function>(Function) { body(T{}, Forward<T, Function>(norm)); });
  });
}

template <class Body>
void for_each_element(const Cpu& cpu, const Tensor& x, const Body& body) {
  const std::int64_t channels = x.size(1);
  parallel_ranges(cpu.threads, x.size(0), channels, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      for (std::int64_t row = begin; row < end; ++row) {
        REEL_INDEPENDENT
        for (std::int64_t c = 0; c < channels; ++c) body(row * channels + c, c);
      }
    });
  });
}

}  // namespace

std::int64_t workspace_bytes(const Cpu&, const BatchNormStatistics& statistics) {
  return channel_sums(statistics.x).workspace_bytes();
}

void run(const Cpu& cpu, const BatchNormStatistics& statistics) {
  visit_floating(statistics.x.dtype(), [&]<class T>(T) {
    const T* x = statistics.x.data<T>();
    T* mean = statistics.mean.data<T>();
    T* inverse_deviation = statistics.inverse_deviation.data<T>();
    T* running_mean = statistics.running_mean.data<T>();
    T* running_variance = statistics.running_variance.data<T>();
    auto* moments = statistics.moments.data<double>();
    const std::int64_t channels = statistics.x.size(1);
    const auto rows = static_cast<double>(statistics.x.size(0));

    // Distances from the first row are of the deviation's size, so their squares do not cancel.
    const auto distance = [=](std::int64_t i, std::int64_t c) {
      const T from_first = x[i] - x[c];
      return std::array{from_first, from_first * from_first};
    };
    const auto move_towards = [&](T& average, double value) {
      average = static_cast<T>(average + statistics.momentum * (value - average));
    };
    channel_sums(statistics.x).run(cpu, distance, [&](std::int64_t c, std::array<double, 2> sums) {
      const double offset = sums[0] / rows;
      const double variance = std::max(sums[1] / rows - offset * offset, 0.0);
      mean[c] = static_cast<T>(x[c] + offset);
      inverse_deviation[c] = static_cast<T>(1 / std::sqrt(variance + statistics.epsilon));
      if (running_mean) move_towards(running_mean[c], x[c] + offset);
      if (running_variance) move_towards(running_variance[c], variance * rows / (rows - 1));
      if (moments == nullptr) return;
      moments[c] = x[c] + offset;
      moments[channels + c] = variance;
    });
  });
  if (statistics.batches.defined()) ++*statistics.batches.data<std::int64_t>();
}

void run(const Cpu& cpu, const BatchNorm& norm) {
  visit_forward(norm, [&](auto, auto forward) {
    for_each_element(cpu, norm.x,
                     [=](std::int64_t i, std::int64_t c) { forward.y[i] = forward.output(i, c); });
  });
}

std::int64_t workspace_bytes(const Cpu&, const BatchNormWeightGradient& gradient) {
  return channel_sums(gradient.dy).workspace_bytes();
}

void run(const Cpu& cpu, const BatchNormWeightGradient& gradient) {
  visit_forward(gradient.forward, [&]<class T>(T, auto forward) {
    const T* dy = gradient.dy.data<T>();
    T* dweight = gradient.dweight.data<T>();
    T* dbias = gradient.dbias.data<T>();
    const auto terms = [=](std::int64_t i, std::int64_t c) {
      const T dz = forward.dz(dy[i], i);
      return std::array{dz * forward.xhat(i, c), dz};
    };
    channel_sums(gradient.dy).run(cpu, terms, [=](std::int64_t c, std::array<double, 2> sums) {
      dweight[c] = static_cast<T>(sums[0]);
      dbias[c] = static_cast<T>(sums[1]);
    });
  });
}

void run(const Cpu& cpu, const BatchNormInputGradient& gradient) {
  visit_forward(gradient.forward, [&]<class T>(T, auto forward) {
    T* dx = gradient.dx.data<T>();
    const T* dy = gradient.dy.data<T>();
    const T* dweight = gradient.dweight.data<T>();
    const T* dbias = gradient.dbias.data<T>();
    const auto share = static_cast<T>(gradient.share);
    for_each_element(cpu, gradient.dy, [=](std::int64_t i, std::int64_t c) {
      const T through_statistics = share * (dbias[c] + forward.xhat(i, c) * dweight[c]);
      dx[i] = forward.weight[c] * forward.inverse_deviation[c] *
              (forward.dz(dy[i], i) - through_statistics);
    });
  });
}

}  // namespace reel::kernels
