#include "histogram.h"

#include <algorithm>
#include <cmath>

#include "reel/core/backend.h"
#include "reel/core/visit_dtype.h"

namespace reel {
namespace {

constexpr std::size_t bucket_count = 60;  // twice the bins that TensorBoard shows

// The sample is made of stretches, since each is a single copy from a GPU.
constexpr std::int64_t stretches = 64;
constexpr std::int64_t stretch_length = 1024;

template <class T>
std::vector<T> sample_of(const Tensor& dense) {
  const std::int64_t size = dense.numel();
  std::vector<T> sample(std::min(size, stretches * stretch_length));
  const auto read = [&](std::int64_t to, std::int64_t from, std::int64_t count) {
    backend_of(dense.device()).download(&sample[to], dense.data<T>() + from, count * sizeof(T));
  };
  if (std::ssize(sample) == size) {
    read(0, 0, size);
    return sample;
  }
  for (std::int64_t i = 0; i < stretches; ++i) {
    read(i * stretch_length, i * (size - stretch_length) / (stretches - 1), stretch_length);
  }
  return sample;
}

template <class T>
std::optional<Histogram> count_values(std::vector<T> values, double weight) {
  std::erase_if(values, [](T value) { return !std::isfinite(value); });
  if (values.empty()) return std::nullopt;

  const auto [low, high] = std::ranges::minmax(values);
  Histogram histogram{.low = low, .high = high, .count = weight * double(values.size())};
  const double half_range = histogram.high / 2 - histogram.low / 2;  // the whole might overflow
  histogram.buckets.resize(half_range > 0 ? bucket_count : 1);
  for (const double value : values) {
    const double place = half_range > 0 ? (value / 2 - histogram.low / 2) / half_range : 0;
    const auto bucket = static_cast<std::size_t>(place * bucket_count);
    histogram.buckets[std::min(bucket, bucket_count - 1)] += weight;
    histogram.sum += weight * value;
    histogram.sum_of_squares += weight * value * value;
  }
  return histogram;
}

}  // namespace

double Histogram::right_edge(std::size_t bucket) const {
  return std::lerp(low, high, double(bucket + 1) / double(buckets.size()));
}

std::optional<Histogram> histogram_of(const Tensor& dense) {
  if (dense.numel() == 0) return std::nullopt;
  return visit_floating(dense.dtype(), [&]<class T>(T) {
    std::vector<T> sample = sample_of<T>(dense);
    const double weight = double(dense.numel()) / double(sample.size());
    return count_values(std::move(sample), weight);
  });
}

}  // namespace reel
