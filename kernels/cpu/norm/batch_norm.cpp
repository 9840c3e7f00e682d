#include "reel/kernels/batch_norm.h"

#include "reel/core/visit_dtype.h"
#include "reel/kernels/functions.h"

#include "cpu/reduce/column_sums.h"
#include "cpu/runtime/streaming.h"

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
  // ReLU's output is quicker to make again than to read.
  T dz(T dy, std::int64_t i, std::int64_t c) const {
    if constexpr (std::is_same_v<Function, Identity>) return dy;
    return GradientOf<Function>{}(dy, std::is_same_v<Function, Relu> ? output(i, c) : y[i]);
  }

  const T *y, *x, *mean, *inverse_deviation, *weight, *bias;
};

template <class Body>
void visit_forward(const BatchNorm& norm, const Body& body) {
  visit_floating(norm.x.dtype(), [&]<class T>(T) {
    visit_activation(norm.activation,
                     [&]<class Function>(Function) { body(T{}, Forward<T, Function>(norm)); });
  });
}

// out[i] = value(i, c)
template <class T, class Value>
void write_elements(const Cpu& cpu, const Tensor& out, const Value& value) {
  const std::int64_t channels = out.size(1);
  const bool streams = is_worth_streaming(out.numel() * sizeof(T));
  T* data = out.data<T>();
  parallel_ranges(cpu.threads, out.size(0), channels, [&](std::int64_t begin, std::int64_t end) {
    vectorized([=] {
      const auto make = [=](T* to, std::int64_t first, std::int64_t rows) {
        for (std::int64_t row = begin + first; row < begin + first + rows; ++row, to += channels) {
          REEL_INDEPENDENT
          for (std::int64_t c = 0; c < channels; ++c) to[c] = value(row * channels + c, c);
        }
      };
      write_rows(streams, data + begin * channels, end - begin, channels, make);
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
  visit_forward(norm, [&]<class T>(T, auto forward) {
    write_elements<T>(cpu, norm.y,
                      [=](std::int64_t i, std::int64_t c) { return forward.output(i, c); });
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
      const T dz = forward.dz(dy[i], i, c);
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
    const T* dy = gradient.dy.data<T>();
    const T* dweight = gradient.dweight.data<T>();
    const T* dbias = gradient.dbias.data<T>();
    const auto share = static_cast<T>(gradient.share);
    write_elements<T>(cpu, gradient.dx, [=](std::int64_t i, std::int64_t c) {
      const T through_statistics = share * (dbias[c] + forward.xhat(i, c) * dweight[c]);
      return forward.weight[c] * forward.inverse_deviation[c] *
             (forward.dz(dy[i], i, c) - through_statistics);
    });
  });
}

}  // namespace reel::kernels
