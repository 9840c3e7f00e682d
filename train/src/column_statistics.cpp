#include "column_statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/data/input_range.h"
#include "reel/data/loader.h"
#include "reel/data/subset.h"
#include "reel/kernels/tensors.h"

namespace reel {
namespace {

constexpr std::int64_t most_sampled_numbers = 1 << 21;

struct Scaling {
  float center, scale;
};

// By the median and the quartiles, which no outlier moves. Where most values are one, by the range.
Scaling robust_scaling(const std::vector<float>& sorted, std::int64_t distinct) {
  const auto quantile = [&](double share) {
    return sorted[std::lround(share * double(sorted.size() - 1))];
  };
  const auto [low, high] = bulk_of({sorted.begin(), sorted.end()});
  const float quartiles = (quantile(0.75) - quantile(0.25)) / 1.35F;
  const auto range = float(high - low);
  if (distinct <= 2) return {quantile(0.5), distinct == 2 ? range : 1};
  return {quantile(0.5), quartiles > 1e-4F * range ? quartiles : range / 4};
}

// Edges between which about as many rows lie, except that one value, however common, is one bin.
std::vector<float> bin_edges(const std::vector<float>& sorted, std::int64_t bins) {
  std::vector<float> values;
  std::vector<double> counts;
  for (const float value : sorted) {
    if (values.empty() || value != values.back()) {
      values.push_back(value);
      counts.push_back(0);
    }
    ++counts.back();
  }
  if (std::ssize(values) <= bins + 1) return values;
  auto share = double(sorted.size());
  for (int round = 0; round < 20; ++round) {
    for (double& count : counts) count = std::min(count, share);
    share = std::reduce(counts.begin(), counts.end()) / double(bins);
  }
  std::vector<float> edges{values.front()};
  double passed = 0;
  for (std::size_t i = 1; i + 1 < values.size() && std::ssize(edges) < bins; ++i) {
    passed += (counts[i - 1] + counts[i]) / 2;
    if (passed >= share * double(edges.size())) edges.push_back(values[i]);
  }
  edges.push_back(std::max(float(bulk_of({sorted.begin(), sorted.end()}).second),
                           std::nextafter(edges.back(), HUGE_VALF)));
  return edges;
}

double mean_step(const std::vector<float>& sorted, float low, float high) {
  const auto first = std::ranges::upper_bound(sorted, low);
  const auto last = std::ranges::lower_bound(sorted, high);
  auto sum = double(sorted.end() - last);
  for (auto value = first; value < last; ++value) sum += (*value - low) / (high - low);
  return sum / double(sorted.size());
}

}  // namespace

ColumnStatistics::ColumnStatistics(const TrainingData& data, std::span<const InputSpan> embedded)
    : inputs_(data.input.numel()) {
  std::iota(inputs_.begin(), inputs_.end(), 0);
  for (const auto [first, count] : embedded) {
    std::erase_if(inputs_, [at = first, end = first + count](std::int64_t input) {
      return input >= at && input < end;
    });
  }
  columns_.resize(inputs_.size());
  categories_.resize(embedded.size());
  targets_.resize(data.task == Task::regression ? data.outputs : 0);

  const std::int64_t size = data.train->size();
  const std::int64_t width = data.input.numel();
  std::vector<std::int64_t> rows(
      std::min(size, 256 + most_sampled_numbers / (std::ssize(inputs_) + 32)));
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) rows[i] = i * size / std::ssize(rows);
  const Context scratch({.threads = 1});
  const Subset sample(*data.train, rows);
  for (const auto& [batch, y] : Loader(sample, {.batch_size = 1 + (1 << 16) / width})) {
    const Tensor x = contiguous(batch);
    const std::span<const float> values(x.data<float>(), x.numel());
    for (std::int64_t row = 0; row < x.size(0); ++row) {
      for (std::size_t i = 0; i < inputs_.size(); ++i)
        columns_[i].push_back(values[row * width + inputs_[i]]);
    }
    for (std::size_t i = 0; i < embedded.size(); ++i) {
      for (std::int64_t row = 0; row < x.size(0); ++row) {
        const auto hot = values.subspan(row * width + embedded[i].first, embedded[i].count);
        categories_[i].push_back(std::ranges::find(hot, 1) - hot.begin());
      }
    }
    if (targets_.empty()) {
      std::ranges::copy(y.to_vector<std::int64_t>(), std::back_inserter(classes_));
      continue;
    }
    for (std::size_t at = 0; const double target : y.to_vector<double>())
      targets_[at++ % targets_.size()].push_back(target);
  }
  for (std::vector<float>& column : columns_) {
    std::ranges::sort(column);
    distinct_.push_back(std::transform_reduce(column.begin() + 1, column.end(), column.begin(), 1L,
                                              std::plus(), std::not_equal_to()));
  }
}

// The root of the share of the targets' variance that the categories explain beyond chance. For
// classes, the targets are one-hot.
double ColumnStatistics::relevance(const std::vector<std::int64_t>& categories) const {
  std::map<std::int64_t, double> counts;
  std::map<std::int64_t, double> totals;
  std::map<std::pair<std::int64_t, std::int64_t>, double> sums;  // by category and output
  double squares = 0;
  for (std::size_t row = 0; row < categories.size(); ++row) {
    ++counts[categories[row]];
    const auto add = [&](std::int64_t output, double value) {
      sums[{categories[row], output}] += value;
      totals[output] += value;
      squares += value * value;
    };
    if (targets_.empty()) add(classes_[row], 1);
    for (std::int64_t i = 0; i < std::ssize(targets_); ++i) add(i, targets_[i][row]);
  }
  const auto rows = double(categories.size());
  double within = squares;
  for (const auto& [place, sum] : sums) within -= sum * sum / counts[place.first];
  for (const auto& [output, sum] : totals) squares -= sum * sum / rows;
  const double unexplained = within / (rows - double(counts.size())) / (squares / (rows - 1));
  return unexplained < 1 ? std::sqrt(1 - unexplained) : 0;
}

// Of two values, one bin would only repeat the number.
std::int64_t ColumnStatistics::bins_with(std::int64_t each) const {
  std::int64_t bins = 0;
  for (const std::int64_t values : distinct_)
    bins += values > 2 && each > 1 ? std::min(values - 1, each) : 0;
  return bins;
}

std::map<std::string, Tensor> ColumnStatistics::buffers(std::int64_t bins) const {
  std::int64_t each = 1;
  while (bins_with(each + 1) <= bins && bins_with(each + 1) > bins_with(each)) ++each;

  std::map<std::string, std::vector<float>> numbers;
  std::vector<std::int64_t> bin_inputs;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const auto [center, scale] = robust_scaling(columns_[i], distinct_[i]);
    numbers["encoder.center"].push_back(center);
    numbers["encoder.scale"].push_back(scale);
    if (distinct_[i] <= 2 || each == 1) continue;
    const std::vector<float> edges = bin_edges(columns_[i], each);
    for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
      bin_inputs.push_back(std::int64_t(i));
      numbers["encoder.bin_low"].push_back(edges[bin]);
      numbers["encoder.bin_width"].push_back(std::max(edges[bin + 1] - edges[bin], 1e-30F));
      numbers["encoder.bin_mean"].push_back(
          float(mean_step(columns_[i], edges[bin], edges[bin + 1])));
      numbers["encoder.bin_scale"].push_back(1 / std::sqrt(float(edges.size() - 1)));
    }
  }
  bin_inputs.resize(bins);  // those left over count for nothing
  for (const char* name : {"encoder.bin_low", "encoder.bin_mean", "encoder.bin_scale"})
    numbers[name].resize(bins);
  numbers["encoder.bin_width"].resize(bins, 1);

  // Many categories that tell little would only be learnt by heart. Some may tell more beside
  // others.
  for (std::size_t i = 0; i < categories_.size(); ++i) {
    numbers[fmt::format("encoder.embeddings.{}.gain", i)] = {
        float(std::max(relevance(categories_[i]), 0.03))};
  }
  for (std::vector<double> target : targets_) {
    const auto bulk = bulk_of(target);
    std::erase_if(target, [&](double value) { return value < bulk.first || value > bulk.second; });
    const double mean = std::reduce(target.begin(), target.end()) / double(target.size());
    double variance = 0;
    for (const double value : target)
      variance += (value - mean) * (value - mean) / double(target.size());
    numbers["target.center"].push_back(float(mean));
    numbers["target.scale"].push_back(variance > 0 ? float(std::sqrt(variance)) : 1);
  }

  const Context scratch({.threads = 1});  // a recipe counts against no limit
  std::map<std::string, Tensor> buffers{
      {"encoder.input", Tensor::from(inputs_, {std::ssize(inputs_)})},
      {"encoder.bin_input", Tensor::from(bin_inputs, {bins})}};
  for (const auto& [name, values] : numbers)
    buffers[name] = Tensor::from(values, {std::ssize(values)});
  return buffers;
}

}  // namespace reel
