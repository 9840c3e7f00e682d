#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "reel/report/plot.h"

namespace reel::gnuplot {

/// gnuplot's own arithmetic on a range needs room at both ends of what a double can hold.
bool can_show(double value, Scale scale);

/// The range, scale and tics of one axis of a chart.
class Axis {
 public:
  /// Fits those of the values that it can show, of which there must be one. An end that is given
  /// stays where it is.
  Axis(const std::vector<double>& values, Scale scale, std::optional<double> min = {},
       std::optional<double> max = {});

  double length() const { return high_ - low_; }
  /// Where the plot shows a value: 0 at the low end, 1 at the high one.
  double share_at(double value) const;

  /// Widens it at each end by a share of its length, as the plot shows it.
  void add_margins(double share);
  void stretch_to(double wanted);

  /// `name` is 'x' or 'y'. An axis of fewer than 500 `pixels` across, or 400 up, gets fewer tics.
  std::string commands(char name, std::int64_t pixels = 1000) const;

 private:
  void widen(double low, double high);
  std::string linear_commands(char name, bool is_short) const;
  std::string log_commands(char name, bool is_short) const;

  std::optional<double> min_, max_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  bool whole_numbers_ = true;
  bool log_ = false;
};

}  // namespace reel::gnuplot
