#include "batch_norm_peers.h"

#include <cmath>
#include <vector>

#include "reel/core/backend.h"
#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/core/visit_dtype.h"

namespace reel {
namespace {

void store(const Tensor& to, std::span<const double> values) {
  if (values.empty()) return;
  visit_floating(to.dtype(), [&]<class T>(T) {
    const std::vector<T> rounded(values.begin(), values.end());
    backend_of(to.device()).upload(to.raw_data(), rounded.data(), rounded.size() * sizeof(T));
  });
}

// Each side is the channels' means, their biased variances, and last the number of rows. Nothing
// is squared but the distance between two means, so a large mean costs no digits.
void merge_moments(std::span<double> moments, std::span<const double> more) {
  if (more.back() == 0) return;
  const std::size_t channels = moments.size() / 2;
  moments.back() += more.back();
  const double share = more.back() / moments.back();
  for (std::size_t c = 0; c < channels; ++c) {
    const double distance = more[c] - moments[c];
    moments[c] += share * distance;
    double& variance = moments[channels + c];
    variance = (1 - share) * (variance + share * distance * distance) + share * more[channels + c];
  }
}

void move_towards(const Tensor& running, std::span<const double> values, double scale,
                  double momentum) {
  if (!running.defined()) return;
  std::vector<double> averages = running.to_vector<double>();
  for (std::size_t c = 0; c < values.size(); ++c) {
    averages[c] += momentum * (scale * values[c] - averages[c]);
  }
  store(running, averages);
}

}  // namespace

double measure_with(BatchPeers& peers, const kernels::BatchNormStatistics& statistics) {
  const Device device = statistics.x.device();
  const std::int64_t own_rows = statistics.x.size(0);
  const std::int64_t channels = statistics.x.size(1);
  kernels::BatchNormStatistics own = statistics;
  own.running_mean = own.running_variance = {};
  own.moments = Tensor::empty({2, channels}, {DType::float64, device});
  if (own_rows > 0) launch(device, own);
  if (device.is_dry_run()) return double(own_rows);

  auto moments = own_rows > 0 ? own.moments.to_vector<double>() : std::vector<double>(2 * channels);
  moments.push_back(double(own_rows));
  peers.combine(moments, merge_moments);
  const double rows = moments.back();
  if (rows < 2) {
    fail(
        "batch_norm: training needs more than one value per channel, got {} on all the ranks "
        "together; use a larger batch",
        rows);
  }

  const std::span means = std::span(moments).first(channels);
  const std::span variances = std::span(moments).subspan(channels, channels);
  move_towards(statistics.running_mean, means, 1, statistics.momentum);
  move_towards(statistics.running_variance, variances, rows / (rows - 1), statistics.momentum);
  store(statistics.mean, means);
  for (double& value : variances) value = 1 / std::sqrt(value + statistics.epsilon);
  store(statistics.inverse_deviation, variances);
  return rows;
}

std::pair<Tensor, Tensor> sums_over(BatchPeers& peers, const Tensor& first, const Tensor& second) {
  std::pair sums{empty_like(first), empty_like(second)};
  if (first.device().is_dry_run()) return sums;
  std::vector<double> both = first.to_vector<double>();
  for (const double value : second.to_vector<double>()) both.push_back(value);
  peers.combine(both, BatchPeers::add);
  store(sums.first, std::span(both).first(first.numel()));
  store(sums.second, std::span(both).last(second.numel()));
  return sums;
}

}  // namespace reel
