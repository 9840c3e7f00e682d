#include "reel/train/plot.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "reel/core/fail.h"

#include "report/gnuplot.h"

namespace reel {
namespace {

namespace fs = std::filesystem;

constexpr gnuplot::Size square_size{900, 860};
constexpr std::int64_t longest_name = 48;

// gnuplot's own arithmetic on a range needs room at both ends of what a double can hold.
bool can_show(double value, Scale scale) {
  return scale == Scale::log ? value > 1e-300 && value < 1e300 : std::abs(value) < 1e300;
}

// Points that cannot be shown become NaN, and curves that have no others go.
std::vector<Curve> shown_part(std::vector<Curve> curves, const PlotOptions& options) {
  for (Curve& curve : curves) {
    curve.name = gnuplot::shorten(curve.name, longest_name);
    for (std::size_t i = 0; i < curve.x.size(); ++i) {
      if (can_show(curve.x[i], options.x_scale) && can_show(curve.y[i], options.y_scale)) continue;
      curve.x[i] = curve.y[i] = std::numeric_limits<double>::quiet_NaN();
    }
  }
  std::erase_if(curves, [](const Curve& curve) {
    return std::ranges::all_of(curve.y, [](double y) { return std::isnan(y); });
  });
  return curves;
}

class Axis {
 public:
  Axis(const std::vector<Curve>& curves, std::vector<double> Curve::* values, Scale scale) {
    for (const Curve& curve : curves) {
      for (const double value : curve.*values) {
        if (std::isnan(value)) continue;
        low_ = std::min(low_, value);
        high_ = std::max(high_, value);
        whole_numbers_ = whole_numbers_ && value == std::round(value);
      }
    }
    log_ = scale == Scale::log ||
           (scale == Scale::automatic && can_show(low_, Scale::log) && high_ > 8 * low_);
  }

  double length() const { return high_ - low_; }

  /// Widens it at each end by a share of its length, as the picture shows it.
  void add_margins(double share) {
    const bool one_value = length() <= 1e-12 * std::abs(high_);
    if (log_) {
      const double decades = one_value ? 0.3 : share * (std::log10(high_) - std::log10(low_));
      const double factor = std::pow(10.0, std::min(decades, 3.0));
      low_ /= factor;
      high_ *= factor;
    } else if (one_value) {
      stretch_to(whole_numbers_ ? 2 + 0.1 * std::abs(high_) : 0.2 * std::abs(high_));
    } else {
      stretch_to((1 + 2 * share) * length());
    }
  }

  void stretch_to(double wanted) {
    const double more = std::max(0.0, wanted - length()) / 2;
    low_ -= more;
    high_ += more;
  }

  std::string commands(char name) const {
    return log_ ? log_commands(name) : linear_commands(name);
  }

 private:
  std::string linear_commands(char name) const {
    std::string script =
        fmt::format("set {0}range [{1}:{2}]\nset format {0} '%.9g'\n", name, low_, high_);
    if (whole_numbers_ && length() < 10) script += fmt::format("set {}tics 1\n", name);
    return script;
  }

  // gnuplot labels only the powers of ten, which are too few for a range of two or three of them.
  std::string log_commands(char name) const {
    std::string script = fmt::format(
        "set logscale {0}\nset {0}range [{1}:{2}]\nset format {0} '%g'\n", name, low_, high_);
    if (high_ > 1e5 * low_) return script;
    std::vector<double> tics;
    if (high_ < 5 * low_) {
      double step = std::pow(10.0, std::floor(std::log10(length() / 2)));
      if (length() > 10 * step) step *= 2;
      for (int i = 0; i <= 10; ++i) tics.push_back((std::ceil(low_ / step) + i) * step);
    } else {
      for (int power = int(std::floor(std::log10(low_))); power <= std::log10(high_); ++power) {
        for (const int digit : {1, 2, 5}) tics.push_back(digit * std::pow(10.0, power));
      }
    }
    return fmt::format("{}set {}tics ({})\n", script, name, fmt::join(tics, ", "));
  }

  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
  bool whole_numbers_ = true;
  bool log_ = false;
};

// Two rows of legend fit under the title. A longer one stands at the right.
bool legend_fits_above(const std::vector<Curve>& curves, gnuplot::Size size) {
  std::int64_t widest = 0;
  std::int64_t entries = 0;
  for (const Curve& curve : curves) {
    widest = std::max(widest, gnuplot::width_of(curve.name));
    entries += curve.name.empty() ? 0 : 1;
  }
  const std::int64_t columns = (size.width - 200) / (11 * widest + 70);
  return entries <= 2 * columns;
}

void check(const fs::path& png, const std::vector<Curve>& curves, const PlotOptions& options) {
  for (const Curve& curve : curves) {
    if (curve.x.size() != curve.y.size()) {
      fail("cannot draw {}: the curve '{}' has {} values of x and {} of y", png.string(),
           curve.name, curve.x.size(), curve.y.size());
    }
  }
  if (options.equal_axes &&
      (options.x_scale != Scale::linear || options.y_scale != Scale::linear)) {
    fail("cannot draw {}: equal axes need linear scales", png.string());
  }
}

}  // namespace

void plot(const fs::path& png, const std::vector<Curve>& curves, const PlotOptions& options) {
  check(png, curves, options);
  const std::vector<Curve> shown = shown_part(curves, options);
  if (shown.empty()) fail("cannot draw {}: there are no values that can be shown", png.string());

  Axis x(shown, &Curve::x, options.x_scale);
  Axis y(shown, &Curve::y, options.y_scale);
  x.add_margins(options.equal_axes ? 0.06 : 0.02);
  y.add_margins(0.06);

  const gnuplot::Size size = options.equal_axes ? square_size : gnuplot::chart_size;
  std::string script = gnuplot::chart(gnuplot::shorten(options.title, size.width / 12),
                                      options.x_label, options.y_label);
  if (!legend_fits_above(shown, size)) {
    script += "unset rmargin\nset tmargin 3.5\nset key rmargin top vertical font ',10'\n";
  }
  if (options.equal_axes) {
    // A flat figure would otherwise get a sliver of the picture.
    x.stretch_to(y.length());
    y.stretch_to(0.85 * x.length());
    script += "set size ratio -1\n";
  }
  const auto [data, command] = gnuplot::drawing(shown);
  gnuplot::draw(png, size, script + x.commands('x') + y.commands('y') + data + command);
}

}  // namespace reel
