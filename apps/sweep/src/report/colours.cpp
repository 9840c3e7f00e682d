#include "report/colours.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "report/text.h"

namespace reel::sweeps {

ShadeScale::ShadeScale(std::vector<double> values, bool higher_is_better)
    : sign_(higher_is_better ? -1 : 1) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return;
  std::ranges::sort(values, {}, [&](double value) { return sign_ * value; });
  best_ = values.front();
  std::erase(values, best_);
  if (values.empty()) return;
  const std::size_t middle = (values.size() - 1) / 2;
  reach_ = unit_ = distance_of(values[middle]);
  for (std::size_t i = middle + 1; i < values.size() && !cut_; ++i) {
    const double distance = distance_of(values[i]);
    cut_ = distance > 5 * reach_ || distance > 100 * unit_;
    reach_ = cut_ ? std::min(1.5 * reach_, distance) : distance;
  }
}

double ShadeScale::distance_of(double value) const {
  return std::clamp(sign_ * (value - best_), 0.0, 1e300);
}

double ShadeScale::shade_of(double value) const {
  if (!has_extent()) return 1;
  return 1 - std::log1p(std::min(distance_of(value), reach_) / unit_) / std::log1p(reach_ / unit_);
}

double ShadeScale::value_at(double shade) const {
  return best_ + sign_ * unit_ * std::expm1((1 - shade) * std::log1p(reach_ / unit_));
}

ShadeScale objective_scale(const SweepResult& result) {
  std::vector<double> values;
  for (const SweepRow& row : result.rows) {
    if (row.status == TrialStatus::ok) values.push_back(metric_of(row.metrics, result.objective));
  }
  return {std::move(values), result.maximize};
}

// The lightness falls all the way, so the order survives colour blindness and a grey print.
Colours colours_of(double shade) {
  constexpr double stops[][3] = {
      {253, 250, 214}, {190, 229, 184}, {98, 192, 192}, {36, 122, 180}, {24, 52, 128}};
  constexpr int last = std::size(stops) - 1;
  const double place = std::clamp(shade, 0.0, 1.0) * last;
  const int below = std::min(static_cast<int>(place), last - 1);
  std::string fill = "#";
  for (int channel = 0; channel < 3; ++channel) {
    const double level = std::lerp(stops[below][channel], stops[below + 1][channel], place - below);
    fill += fmt::format("{:02x}", std::lround(level));
  }
  return {fill, shade > 0.68 ? "#ffffff" : "#111111"};
}

Colours colours_of(TrialStatus status) {
  switch (status) {
    case TrialStatus::diverged: return {"#fbe3d3", "#b34700"};
    case TrialStatus::failed: return {"#f8d7de", "#a61234"};
    case TrialStatus::timeout: return {"#eadff3", "#6b3a96"};
    default: return {"#ececec", "#666666"};
  }
}

}  // namespace reel::sweeps
