#include "report/variable_axis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "reel/core/integers.h"
#include "reel/report/axis.h"
#include "reel/report/gnuplot.h"
#include "reel/report/script_parts.h"

#include "report/text.h"

namespace reel::sweeps {
namespace {

constexpr std::size_t most_labelled_numbers = 16;

bool are_numbers(const std::vector<SettingValue>& values) {
  return std::ranges::all_of(values, [](const SettingValue& each) { return bool(each.number()); });
}

// The smallest gap between rising numbers, as a share of the axis; 0 if it cannot show them.
double closest_gap(const std::vector<double>& numbers, Scale scale) {
  if (!gnuplot::can_show(numbers.front(), scale) || !gnuplot::can_show(numbers.back(), scale) ||
      numbers.front() == numbers.back()) {
    return 0;
  }
  const gnuplot::Axis axis(numbers, scale);
  double gap = 1;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    gap = std::min(gap, axis.share_at(numbers[i]) - axis.share_at(numbers[i - 1]));
  }
  return gap;
}

}  // namespace

std::vector<SettingValue> levels_of(const AnySetting& variable) {
  std::vector<SettingValue> levels = variable.values;
  if (const auto& range = variable.range) {
    levels.clear();
    const double steps = range->high - range->low;
    if (!range->integer || steps >= double(most_labelled_numbers)) return levels;
    for (int step = 0; step <= int(steps); ++step) levels.emplace_back(range->low + step);
  }
  if (are_numbers(levels)) std::ranges::sort(levels, {}, &SettingValue::number);
  return levels;
}

VariableAxis::VariableAxis(const AnySetting& variable) : levels_(levels_of(variable)) {
  if (variable.range && levels_.empty()) {
    scale_ = variable.range->log ? Scale::log : Scale::linear;
    const double least = variable.range->log ? 1e-299 : -1e299;
    places_ = {std::clamp(variable.range->low, least, 1e299),
               std::clamp(variable.range->high, least, 1e299)};
    return;
  }
  numeric_ = are_numbers(levels_);
  labelled_ = !numeric_ || levels_.size() <= most_labelled_numbers;
  for (const SettingValue& level : levels_) places_.push_back(level.number().value_or(0));
  choose_scale();
}

void VariableAxis::choose_scale() {
  const double linear = numeric_ ? closest_gap(places_, Scale::linear) : 0;
  const double log = numeric_ ? closest_gap(places_, Scale::log) : 0;
  if (std::max(linear, log) > (labelled_ ? 0.055 : 0)) {
    scale_ = log > linear ? Scale::log : Scale::linear;
  } else {
    labelled_ = true;
    std::iota(places_.begin(), places_.end(), 0.0);
  }
}

double VariableAxis::place_of(const SettingValue& value) const {
  if (!labelled_) return value.number().value_or(NAN);
  const auto found = std::ranges::find(levels_, value);
  return found == levels_.end() ? NAN : places_[found - levels_.begin()];
}

std::string VariableAxis::commands(char name, std::int64_t pixels) const {
  gnuplot::Axis axis(places_, scale_);
  axis.add_margins(numeric_ ? 0.05 : std::max(0.03, 0.5 / double(places_.size())));
  if (!labelled_) return axis.commands(name, pixels);

  const std::int64_t stride = ceil_div(std::ssize(levels_), pixels / 22);
  std::vector<Mark> tics;
  std::int64_t widest = 0;
  for (std::int64_t i = 0; i < std::ssize(levels_); i += stride) {
    tics.push_back({value_label(levels_[i], levels_, 22), places_[i]});
    widest = std::max(widest, columns_of(tics.back().text));
  }
  const bool crowded = name == 'x' && 10 * (widest + 1) * std::ssize(tics) > pixels;
  return fmt::format("{}unset m{}tics\nset {}tics {} {}\n", axis.commands(name, pixels), name, name,
                     gnuplot::tic_list(tics), crowded ? "rotate by 40 right" : "");
}

}  // namespace reel::sweeps
