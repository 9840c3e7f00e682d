#include <array>
#include <cmath>

#include "reel/kernels/batch_norm.h"

#include "cuda/reduce/column_sums.cuh"
#include "cuda/runtime/activation.cuh"
#include "cuda/runtime/divisor.cuh"
#include "cuda/runtime/packs.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Moments are taken about the first row. It lies within the data, so a large mean cancels before
/// anything is squared, and one pass is enough.
template <class T, int Size>
struct Moments {
  const T* x;

  __device__ Terms<T, 2 * Size> operator()(const Entry& entry) const {
    const Pack<T, Size> own = load<Size>(x + entry.at);
    const Pack<T, Size> first = load<Size>(x + entry.column);
    Terms<T, 2 * Size> terms;
    for (int j = 0; j < Size; ++j) {
      const T offset = own.values[j] - first.values[j];
      terms[2 * j] = offset;
      terms[2 * j + 1] = offset * offset;
    }
    return terms;
  }
};

template <class T>
struct StoreStatistics {
  T* mean;
  T* inverse_deviation;
  const T* x;
  T* running_mean;
  T* running_variance;
  std::int64_t* batches;
  double* unrounded;
  std::int64_t channels;
  double rows, momentum, epsilon;

  __device__ void operator()(std::int64_t channel, const Sums<2>& moments) const {
    const double offset = moments[0] / rows;
    const double centre = x[channel] + offset;
    const double variance = std::max(moments[1] / rows - offset * offset, 0.0);

    mean[channel] = T(centre);
    inverse_deviation[channel] = T(1 / std::sqrt(variance + epsilon));
    if (running_mean) blend(running_mean[channel], centre);
    if (running_variance) blend(running_variance[channel], variance * rows / (rows - 1));
    if (batches && channel == 0) ++*batches;
    if (unrounded == nullptr) return;
    unrounded[channel] = centre;
    unrounded[channels + channel] = variance;
  }

  __device__ void blend(T& average, double value) const {
    average = T((1 - momentum) * average + momentum * value);
  }
};

/// BatchNorm's tensors, as a kernel sees them.
template <class T, int Size>
struct Forward {
  T* y;
  const T *x, *mean, *inverse_deviation, *weight, *bias;
  Activation activation;
  std::int64_t count;
  Divisor<std::int64_t> channels;

  explicit Forward(const BatchNorm& norm)
      : y(norm.y.data<T>()),
        x(norm.x.data<T>()),
        mean(norm.mean.data<T>()),
        inverse_deviation(norm.inverse_deviation.data<T>()),
        weight(norm.weight.data<T>()),
        bias(norm.bias.data<T>()),
        activation(norm.activation),
        count(norm.x.numel()),
        channels(norm.x.size(1)) {}

  __device__ Pack<T, Size> xhat(std::int64_t i, std::int64_t channel) const {
    Pack<T, Size> pack = load<Size>(x + i);
    const Pack<T, Size> centre = load<Size>(mean + channel);
    const Pack<T, Size> scale = load<Size>(inverse_deviation + channel);
    for (int j = 0; j < Size; ++j) {
      pack.values[j] = (pack.values[j] - centre.values[j]) * scale.values[j];
    }
    return pack;
  }
  __device__ Pack<T, Size> dz(const T* dy, std::int64_t i) const {
    return gradient_through<Size>(activation, dy, y, i);
  }
};

template <class T, int Size>
__global__ void normalize(Forward<T, Size> norm) {
  for (const std::int64_t pack : grid_indices(norm.count / Size)) {
    const std::int64_t i = pack * Size;
    const std::int64_t channel = norm.channels.divide(i).rest;
    Pack<T, Size> z = norm.xhat(i, channel);
    const Pack<T, Size> weight = load<Size>(norm.weight + channel);
    const Pack<T, Size> bias = load<Size>(norm.bias + channel);
    for (int j = 0; j < Size; ++j) {
      z.values[j] = activate(norm.activation, z.values[j] * weight.values[j] + bias.values[j]);
    }
    store(norm.y + i, z);
  }
}

template <class T, int Size>
struct WeightTerms {
  Forward<T, Size> norm;
  const T* dy;

  __device__ Terms<T, 2 * Size> operator()(const Entry& entry) const {
    const Pack<T, Size> dz = norm.dz(dy, entry.at);
    const Pack<T, Size> xhat = norm.xhat(entry.at, entry.column);
    Terms<T, 2 * Size> terms;
    for (int j = 0; j < Size; ++j) {
      terms[2 * j] = dz.values[j] * xhat.values[j];
      terms[2 * j + 1] = dz.values[j];
    }
    return terms;
  }
};

template <class T>
struct StoreWeightGradient {
  T *dweight, *dbias;

  __device__ void operator()(std::int64_t channel, const Sums<2>& sums) const {
    dweight[channel] = T(sums[0]);
    dbias[channel] = T(sums[1]);
  }
};

template <class T, int Size>
__global__ void normalize_gradient(T* dx, const T* dy, const T* dweight, const T* dbias, T share,
                                   Forward<T, Size> norm) {
  for (const std::int64_t pack : grid_indices(norm.count / Size)) {
    const std::int64_t i = pack * Size;
    const std::int64_t channel = norm.channels.divide(i).rest;
    const Pack<T, Size> xhat = norm.xhat(i, channel);
    const Pack<T, Size> weight = load<Size>(norm.weight + channel);
    const Pack<T, Size> scale = load<Size>(norm.inverse_deviation + channel);
    const Pack<T, Size> of_weight = load<Size>(dweight + channel);
    const Pack<T, Size> of_bias = load<Size>(dbias + channel);
    Pack<T, Size> slope = norm.dz(dy, i);
    for (int j = 0; j < Size; ++j) {
      const T through_statistics = of_bias.values[j] + xhat.values[j] * of_weight.values[j];
      slope.values[j] =
          weight.values[j] * scale.values[j] * (slope.values[j] - share * through_statistics);
    }
    store(dx + i, slope);
  }
}

/// visit_packs over the forward pass's tensors, and those of a gradient.
template <class Body>
void visit_norm(const BatchNorm& norm, const std::array<Tensor, 4>& more, const Body& body) {
  visit_packs(norm.x.size(1),
              {norm.x, norm.y, norm.mean, norm.inverse_deviation, norm.weight, norm.bias, more[0],
               more[1], more[2], more[3]},
              body);
}

ColumnPlan plan_of(const Tensor& x) { return {1, x.size(0), x.size(1)}; }

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const BatchNormStatistics& statistics) {
  return column_sums_workspace<2>(plan_of(statistics.x));
}

void run(const Cuda& cuda, const BatchNormStatistics& statistics) {
  visit_packs(statistics.x.size(1), {statistics.x}, [&]<class T, int Size>(Pack<T, Size>) {
    const StoreStatistics<T> store{.mean = statistics.mean.data<T>(),
                                   .inverse_deviation = statistics.inverse_deviation.data<T>(),
                                   .x = statistics.x.data<T>(),
                                   .running_mean = statistics.running_mean.data<T>(),
                                   .running_variance = statistics.running_variance.data<T>(),
                                   .batches = statistics.batches.data<std::int64_t>(),
                                   .unrounded = statistics.moments.data<double>(),
                                   .channels = statistics.x.size(1),
                                   .rows = double(statistics.x.size(0)),
                                   .momentum = statistics.momentum,
                                   .epsilon = statistics.epsilon};
    column_sums<2>(cuda, plan_of(statistics.x), Moments<T, Size>{store.x}, store);
  });
}

void run(const Cuda& cuda, const BatchNorm& norm) {
  visit_norm(norm, {}, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, normalize<T, Size>, thread_for_each(norm.x.numel() / Size), Forward<T, Size>(norm));
  });
}

std::int64_t workspace_bytes(const Cuda&, const BatchNormWeightGradient& gradient) {
  return column_sums_workspace<2>(plan_of(gradient.dy));
}

void run(const Cuda& cuda, const BatchNormWeightGradient& gradient) {
  visit_norm(gradient.forward, {gradient.dy}, [&]<class T, int Size>(Pack<T, Size>) {
    column_sums<2>(cuda, plan_of(gradient.dy),
                   WeightTerms<T, Size>{Forward<T, Size>(gradient.forward), gradient.dy.data<T>()},
                   StoreWeightGradient<T>{gradient.dweight.data<T>(), gradient.dbias.data<T>()});
  });
}

void run(const Cuda& cuda, const BatchNormInputGradient& gradient) {
  const std::array more{gradient.dx, gradient.dy, gradient.dweight, gradient.dbias};
  visit_norm(gradient.forward, more, [&]<class T, int Size>(Pack<T, Size>) {
    start(cuda, normalize_gradient<T, Size>, thread_for_each(gradient.dx.numel() / Size),
          gradient.dx.data<T>(), gradient.dy.data<T>(), gradient.dweight.data<T>(),
          gradient.dbias.data<T>(), T(gradient.share), Forward<T, Size>(gradient.forward));
  });
}

}  // namespace reel::kernels
