#include "reel/kernels/layer_norm.h"

#include "reel/core/visit_dtype.h"

#include "cpu/reduce/column_sums.h"
#include "cpu/runtime/rows.h"

namespace reel::kernels {
namespace {

using namespace cpu;

ColumnSums<2> column_sums(const Tensor& x) { return {1, x.size(0), x.size(1)}; }

}  // namespace

void run(const Cpu& cpu, const LayerNorm& norm) {
  visit_floating(norm.x.dtype(), [&]<class T>(T) {
    T* y = norm.y.data<T>();
    RowStatistics<T>* statistics = row_statistics<T>(norm.statistics);
    T* x = norm.x.data<T>();
    const T* first = norm.first.data<T>();
    const T* second = norm.second.data<T>();
    const T* weight = norm.weight.data<T>();
    const T* bias = norm.bias.data<T>();
    const std::int64_t length = norm.x.size(1);
    const double epsilon = norm.epsilon;
    const bool centred = norm.centred;
    for_each_row(cpu, norm.x.size(0), length, [=](std::int64_t row, std::int64_t at) {
      if (first != nullptr) {
        REEL_INDEPENDENT
        for (std::int64_t i = at; i < at + length; ++i) x[i] = first[i] + second[i];
      }
      const auto sum = [=](const auto& term) { return sum_of(length, term); };
      const auto measured = RowStatistics<T>::measure(x + at, length, epsilon, centred, sum);
      statistics[row] = measured;
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < length; ++j) {
        y[at + j] = measured.xhat(x[at + j]) * weight[j] + (bias ? bias[j] : T(0));
      }
    });
  });
}

void run(const Cpu& cpu, const LayerNormInputGradient& gradient) {
  visit_floating(gradient.x.dtype(), [&]<class T>(T) {
    T* dx = gradient.dx.data<T>();
    const T* dy = gradient.dy.data<T>();
    const T* x = gradient.x.data<T>();
    const RowStatistics<T>* statistics = row_statistics<T>(gradient.statistics);
    const T* weight = gradient.weight.data<T>();
    const std::int64_t length = gradient.x.size(1);
    const bool centred = gradient.centred;
    const T* addend = gradient.addend.data<T>();
    for_each_row(cpu, gradient.x.size(0), length, [=](std::int64_t row, std::int64_t at) {
      const RowStatistics<T> measured = statistics[row];
      const auto g = [=](std::int64_t j) { return dy[at + j] * weight[j]; };
      const auto xhat = [=](std::int64_t j) { return measured.xhat(x[at + j]); };
      const auto mean_of = [=](const auto& term) {
        return static_cast<T>(sum_of(length, term) / static_cast<double>(length));
      };
      const T shift = centred ? mean_of(g) : T(0);
      const T gain = measured.gain(length, centred);
      const T stretch = mean_of([=](std::int64_t j) { return g(j) * xhat(j); });
      REEL_INDEPENDENT
      for (std::int64_t j = 0; j < length; ++j) {
        dx[at + j] = gain * (g(j) - shift - xhat(j) * stretch) + (addend ? addend[at + j] : T(0));
      }
    });
  });
}

std::int64_t workspace_bytes(const Cpu&, const LayerNormWeightGradient& gradient) {
  return column_sums(gradient.x).workspace_bytes();
}

void run(const Cpu& cpu, const LayerNormWeightGradient& gradient) {
  visit_floating(gradient.x.dtype(), [&]<class T>(T) {
    T* dweight = gradient.dweight.data<T>();
    T* dbias = gradient.dbias.data<T>();
    const T* dy = gradient.dy.data<T>();
    const T* x = gradient.x.data<T>();
    const RowStatistics<T>* statistics = row_statistics<T>(gradient.statistics);
    const std::int64_t length = gradient.x.size(1);
    const auto terms = [=](std::int64_t i, std::int64_t j) {
      // i - j is the same all along a row, so the division leaves the vectorised loop.
      return std::array{dy[i] * statistics[(i - j) / length].xhat(x[i]), dy[i]};
    };
    column_sums(gradient.x).run(cpu, terms, [=](std::int64_t j, std::array<double, 2> sums) {
      dweight[j] = static_cast<T>(sums[0]);
      dbias[j] = static_cast<T>(sums[1]);
    });
  });
}

}  // namespace reel::kernels
