#include "reel/report/plot.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/report/axis.h"
#include "reel/report/gnuplot.h"
#include "reel/report/script_parts.h"

namespace reel {
namespace {

namespace fs = std::filesystem;
using gnuplot::Axis;
using gnuplot::can_show;

constexpr gnuplot::Size square_size{900, 860};
constexpr std::int64_t longest_name = 48;

// Points that cannot be shown become NaN, and curves that have no others go.
std::vector<Curve> shown_part(std::vector<Curve> curves, const PlotOptions& options) {
  for (Curve& curve : curves) {
    curve.name = shortened(curve.name, longest_name);
    for (double& error : curve.error) error = can_show(error, Scale::linear) ? std::abs(error) : 0;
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

std::vector<Mark> shown_part(std::vector<Mark> marks, Scale scale,
                             std::int64_t longest_text = longest_name) {
  std::erase_if(marks, [&](const Mark& mark) { return !can_show(mark.at, scale); });
  for (Mark& mark : marks) mark.text = shortened(mark.text, longest_text);
  return marks;
}

Axis x_axis(const std::vector<Curve>& curves, const PlotOptions& options) {
  std::vector<double> values;
  for (const Curve& curve : curves) values.insert(values.end(), curve.x.begin(), curve.x.end());
  for (const Mark& mark : options.x_marks) values.push_back(mark.at);
  for (const Mark& tick : options.x_ticks) values.push_back(tick.at);
  Axis axis(values, options.x_scale);
  axis.add_margins(options.equal_axes || !options.x_ticks.empty() ? 0.06 : 0.02);
  return axis;
}

Axis y_axis(const std::vector<Curve>& curves, const PlotOptions& options) {
  std::vector<double> values;
  for (const Curve& curve : curves) {
    values.insert(values.end(), curve.y.begin(), curve.y.end());
    for (std::size_t i = 0; i < curve.error.size(); ++i) {
      values.insert(values.end(), {curve.y[i] - curve.error[i], curve.y[i] + curve.error[i]});
    }
  }
  for (const Mark& mark : options.y_marks) values.push_back(mark.at);
  Axis axis(values, options.y_scale, options.y_min, options.y_max);
  axis.add_margins(0.06);
  return axis;
}

// Each text has a row of its own, so that marks may stand close together.
std::string mark_commands(const PlotOptions& options, const Axis& x) {
  constexpr std::string_view line = "nohead lw 1.5 dt 2 lc rgb '#555555'";
  constexpr std::string_view text = "font ',11' textcolor rgb '#333333' front";
  std::string script;
  int row = 0;
  for (const Mark& mark : shown_part(options.x_marks, options.x_scale)) {
    script += fmt::format(
        "set arrow from first {0}, graph 0 to first {0}, graph 1 {1}\n"
        "set label {2} at first {0}, graph {3} {4} {5}\n",
        mark.at, line, gnuplot::quote(mark.text), 0.04 + 0.055 * (row++ % 16),
        x.share_at(mark.at) > 0.5 ? "right offset -0.7, 0" : "left offset 0.7, 0", text);
  }
  for (const Mark& mark : shown_part(options.y_marks, options.y_scale)) {
    script += fmt::format(
        "set arrow from graph 0, first {0} to graph 1, first {0} {1}\n"
        "set label {2} at graph 0, first {0} left offset 1, 0.6 {3}\n",
        mark.at, line, gnuplot::quote(mark.text), text);
  }
  return script;
}

std::string tick_commands(const PlotOptions& options, gnuplot::Size size) {
  const std::vector<Mark> ticks = shown_part(options.x_ticks, options.x_scale, 24);
  if (ticks.empty()) return "";
  std::int64_t widest = 0;
  for (const Mark& tick : ticks) widest = std::max(widest, columns_of(tick.text));
  const bool crowded = 10 * (widest + 1) * std::ssize(ticks) > size.width - 200;
  return fmt::format("unset mxtics\nset xtics {} {}\n", gnuplot::tic_list(ticks),
                     crowded ? "rotate by 45 right" : "");
}

// Two rows of legend fit under the title. A longer one stands at the right.
bool legend_fits_above(const std::vector<Curve>& curves, gnuplot::Size size) {
  std::int64_t widest = 0;
  std::int64_t entries = 0;
  for (const Curve& curve : curves) {
    widest = std::max(widest, columns_of(curve.name));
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
    if (!curve.error.empty() && curve.error.size() != curve.y.size()) {
      fail("cannot draw {}: the curve '{}' has {} values of y and {} errors", png.string(),
           curve.name, curve.y.size(), curve.error.size());
    }
  }
  for (const std::optional<double>& end : {options.y_min, options.y_max}) {
    if (end && !can_show(*end, options.y_scale)) {
      fail("cannot draw {}: the vertical axis cannot end at {}", png.string(), *end);
    }
  }
  if (options.y_min && options.y_max && *options.y_min >= *options.y_max) {
    fail("cannot draw {}: y_min, {}, is not below y_max, {}", png.string(), *options.y_min,
         *options.y_max);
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

  Axis x = x_axis(shown, options);
  Axis y = y_axis(shown, options);

  const gnuplot::Size size = options.equal_axes ? square_size : gnuplot::chart_size;
  std::string script =
      gnuplot::chart(shortened(options.title, size.width / 12), options.x_label, options.y_label);
  if (!legend_fits_above(shown, size)) {
    script += "unset rmargin\nset tmargin 3.5\nset key rmargin top vertical font ',10'\n";
  }
  if (options.equal_axes) {
    // A flat figure would otherwise get a sliver of the plot.
    x.stretch_to(y.length());
    y.stretch_to(0.85 * x.length());
    script += "set size ratio -1\n";
  }
  const auto [data, command] = gnuplot::drawing(shown);
  script += x.commands('x') + y.commands('y') + tick_commands(options, size);
  gnuplot::draw(png, size, script + mark_commands(options, x) + data + command);
}

}  // namespace reel
