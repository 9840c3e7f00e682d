#include "reel/report/axis.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace reel::gnuplot {
namespace {

// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const int digit : {1, 2, 5}) {
    if (digit * power >= least) return digit * power;
  }
  return 10 * power;
}

}  // namespace

bool can_show(double value, Scale scale) {
  return scale == Scale::log ? value > 1e-300 && value < 1e300 : std::abs(value) < 1e300;
}

Axis::Axis(const std::vector<double>& values, Scale scale, std::optional<double> min,
           std::optional<double> max)
    : min_(min), max_(max) {
  for (const double value : values) {
    if (!can_show(value, scale)) continue;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
    whole_numbers_ = whole_numbers_ && value == std::round(value);
  }
  low_ = min.value_or(std::min(low_, max.value_or(low_)));
  high_ = max.value_or(std::max(high_, low_));
  log_ = scale == Scale::log ||
         (scale == Scale::automatic && can_show(low_, Scale::log) && high_ > 8 * low_);
}

double Axis::share_at(double value) const {
  if (!log_) return (value - low_) / length();
  return (std::log(value) - std::log(low_)) / (std::log(high_) - std::log(low_));
}

void Axis::add_margins(double share) {
  const bool one_value = length() <= 1e-12 * std::abs(high_);
  if (log_) {
    const double decades = one_value ? 0.3 : share * (std::log10(high_) - std::log10(low_));
    const double factor = std::pow(10.0, std::min(decades, 3.0));
    widen(low_ / factor, high_ * factor);
  } else if (one_value) {
    const bool whole = whole_numbers_ || high_ == 0;
    stretch_to(whole ? 2 + 0.1 * std::abs(high_) : 0.2 * std::abs(high_));
  } else {
    stretch_to((1 + 2 * share) * length());
  }
}

void Axis::stretch_to(double wanted) {
  const double more = std::max(0.0, wanted - length()) / 2;
  widen(low_ - more, high_ + more);
}

void Axis::widen(double low, double high) {
  low_ = min_.value_or(low);
  high_ = max_.value_or(high);
}

std::string Axis::commands(char name, std::int64_t pixels) const {
  const bool is_short = pixels < (name == 'x' ? 500 : 400);
  return log_ ? log_commands(name, is_short) : linear_commands(name, is_short);
}

std::string Axis::linear_commands(char name, bool is_short) const {
  std::string script =
      fmt::format("set {0}range [{1}:{2}]\nset format {0} '%.9g'\n", name, low_, high_);
  if (whole_numbers_ && length() >= 1 && length() < 10) {
    script += fmt::format("set {}tics 1\n", name);
  } else if (is_short) {
    script += fmt::format("set {}tics {}\n", name, round_step(length() / 5.5));
  }
  return script;
}

// gnuplot labels only the powers of ten, which are too few for a range of two or three of them.
std::string Axis::log_commands(char name, bool is_short) const {
  std::string script = fmt::format(
      "set logscale {0}\nset {0}range [{1}:{2}]\nset format {0} '%g'\n", name, low_, high_);
  const double decades = std::log10(high_) - std::log10(low_);
  if (is_short && decades > (name == 'x' ? 1.8 : 3)) {
    return fmt::format("{}set {}tics 1e{}\n", script, name, std::ceil(decades / 5.5));
  }
  if (decades > 5) return script;
  std::vector<double> tics;
  if (high_ < 5 * low_) {
    double step = std::pow(10.0, std::floor(std::log10(length() / 2)));
    if (length() > 10 * step) step *= 2;
    if (is_short) step = round_step(length() / 5.5);
    for (int i = 0; i <= 10; ++i) tics.push_back((std::ceil(low_ / step) + i) * step);
  } else {
    for (int power = int(std::floor(std::log10(low_))); power <= std::log10(high_); ++power) {
      for (const int digit : {1, 2, 5}) tics.push_back(digit * std::pow(10.0, power));
    }
  }
  return fmt::format("{}set {}tics ({})\n", script, name, fmt::join(tics, ", "));
}

}  // namespace reel::gnuplot
