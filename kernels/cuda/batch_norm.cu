#include <cmath>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/batch_norm.h"

#include "activation.cuh"
#include "column_sums.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Moments are taken about the first row. It lies within the data, so a large mean cancels before
/// anything is squared, and one pass is enough.
template <class T>
struct Moments {
  const T* x;

  __device__ Sums<2> operator()(std::int64_t i, std::int64_t channel) const {
    const double offset = double(x[i]) - double(x[channel]);
    return {offset, offset * offset};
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
template <class T>
struct Forward {
  T* y;
  const T *x, *mean, *inverse_deviation, *weight, *bias;
  Activation activation;
  std::int64_t count, channels;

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

  __device__ T xhat(std::int64_t i, std::int64_t channel) const {
    return (x[i] - mean[channel]) * inverse_deviation[channel];
  }
  __device__ T dz(const T* dy, std::int64_t i) const {
    return gradient_through(activation, dy, y, i);
  }
};

template <class T>
__global__ void normalize(Forward<T> norm) {
  for (const std::int64_t i : grid_indices(norm.count)) {
    const std::int64_t channel = i % norm.channels;
    const T z = norm.xhat(i, channel) * norm.weight[channel] + norm.bias[channel];
    norm.y[i] = activate(norm.activation, z);
  }
}

template <class T>
struct WeightTerms {
  Forward<T> norm;
  const T* dy;

  __device__ Sums<2> operator()(std::int64_t i, std::int64_t channel) const {
    const T dz = norm.dz(dy, i);
    return {dz * norm.xhat(i, channel), dz};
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

template <class T>
__global__ void normalize_gradient(T* dx, const T* dy, const T* dweight, const T* dbias, T share,
                                   Forward<T> norm) {
  for (const std::int64_t i : grid_indices(norm.count)) {
    const std::int64_t channel = i % norm.channels;
    const T through_statistics = dbias[channel] + norm.xhat(i, channel) * dweight[channel];
    dx[i] = norm.weight[channel] * norm.inverse_deviation[channel] *
            (norm.dz(dy, i) - share * through_statistics);
  }
}

ColumnPlan plan_of(const Tensor& x) { return {1, x.size(0), x.size(1)}; }

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const BatchNormStatistics& statistics) {
  return column_sums_workspace<2>(plan_of(statistics.x));
}

void run(const Cuda& cuda, const BatchNormStatistics& statistics) {
  visit_floating(statistics.x.dtype(), [&]<class T>(T) {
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
    column_sums<2>(cuda, plan_of(statistics.x), Moments<T>{store.x}, store);
  });
}

void run(const Cuda& cuda, const BatchNorm& norm) {
  visit_floating(norm.x.dtype(), [&]<class T>(T) {
    start(cuda, normalize<T>, thread_for_each(norm.x.numel()), Forward<T>(norm));
  });
}

std::int64_t workspace_bytes(const Cuda&, const BatchNormWeightGradient& gradient) {
  return column_sums_workspace<2>(plan_of(gradient.dy));
}

void run(const Cuda& cuda, const BatchNormWeightGradient& gradient) {
  visit_floating(gradient.dy.dtype(), [&]<class T>(T) {
    column_sums<2>(cuda, plan_of(gradient.dy),
                   WeightTerms<T>{Forward<T>(gradient.forward), gradient.dy.data<T>()},
                   StoreWeightGradient<T>{gradient.dweight.data<T>(), gradient.dbias.data<T>()});
  });
}

void run(const Cuda& cuda, const BatchNormInputGradient& gradient) {
  visit_floating(gradient.dy.dtype(), [&]<class T>(T) {
    start(cuda, normalize_gradient<T>, thread_for_each(gradient.dx.numel()), gradient.dx.data<T>(),
          gradient.dy.data<T>(), gradient.dweight.data<T>(), gradient.dbias.data<T>(),
          T(gradient.share), Forward<T>(gradient.forward));
  });
}

}  // namespace reel::kernels
