#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/report/axis.h"
#include "reel/report/script_parts.h"

#include "report/plots.h"
#include "report/text.h"

namespace reel::sweeps {
namespace {

using gnuplot::can_show;

constexpr int width = 1100;
constexpr int legend_height = 100;

std::string legend_of(const SweepResult& result, const SweepRow& row) {
  std::vector<std::string> values;
  std::vector<std::string> settings;
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    std::vector<SettingValue> levels;
    levels.reserve(result.rows.size());
    for (const SweepRow& each : result.rows) levels.push_back(each.values[i]);
    const std::string& value =
        values.emplace_back(value_label(row.values[i], levels, row.values.size() == 1 ? 32 : 18));
    settings.push_back(abridged(result.variables[i].name, 14) + '=' + value);
  }
  // Where the names do not fit, the values still do, in the order of the table's columns.
  const std::string named = fmt::format("run {}: {}", row.run_num, fmt::join(settings, " "));
  return columns_of(named) <= 48
             ? named
             : shortened(fmt::format("run {}: {}", row.run_num, fmt::join(values, ", ")), 48);
}

double peak_of(const Curve& curve) {
  double peak = 0;
  for (const double y : curve.y) {
    if (can_show(y, Scale::linear)) peak = std::max(peak, std::abs(y));
  }
  return peak;
}

// Twenty times that of a typical curve. A run that goes higher has blown up, and leaves the chart.
double highest_peak(const SweepResult& result, const CurveSet& set) {
  std::vector<double> peaks;
  for (std::size_t i = 0; i < set.curves.size(); ++i) {
    if (!peaks.empty() && result.rows[i].status != TrialStatus::ok) break;
    if (const double peak = peak_of(set.curves[i]); peak > 0) peaks.push_back(peak);
  }
  std::ranges::sort(peaks);
  return peaks.empty() ? HUGE_VAL : 20 * peaks[(peaks.size() - 1) / 2];
}

// Empty curves stay, so that a trial has one colour in all panels.
std::vector<Curve> styled_curves(const SweepResult& result, const CurveSet& set) {
  std::vector<Curve> curves = set.curves;
  bool others_are_named = false;
  for (std::size_t row = 0; row < curves.size(); ++row) {
    Curve& curve = curves[row];
    for (std::size_t i = 0; i < curve.x.size(); ++i) {
      if (can_show(curve.x[i], Scale::linear) && can_show(curve.y[i], Scale::linear)) continue;
      curve.x[i] = curve.y[i] = NAN;
    }
    curve.faint = row >= gnuplot::palette.size();
    if (!curve.faint) {
      if (!curve.x.empty()) curve.name = legend_of(result, result.rows[row]);
    } else if (!curve.x.empty() && !std::exchange(others_are_named, true)) {
      curve.name = curves.size() < result.rows.size()
                       ? fmt::format("the rest of the best {}", curves.size())
                       : "the others";
    }
    // Few readings get marks; seeds with one each would make no line at all.
    const std::size_t seeds = result.rows[row].runs.size();
    if (curve.x.size() < (curve.faint ? 2 : 13) * seeds)
      curve.style = Curve::Style::lines_and_points;
  }
  return curves;
}

// Empty if it has nothing to show.
std::string panel_of(const SweepResult& result, const CurveSet& set) {
  const std::vector<Curve> curves = styled_curves(result, set);
  const double highest = highest_peak(result, set);
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Curve& curve : curves) {
    xs.insert(xs.end(), curve.x.begin(), curve.x.end());
    // The best run is shown whole in any case.
    if (!ys.empty() && peak_of(curve) > highest) continue;
    std::ranges::copy_if(curve.y, std::back_inserter(ys), [](double y) { return !std::isnan(y); });
  }
  if (ys.empty()) return "";

  gnuplot::Axis x(xs, Scale::linear);
  gnuplot::Axis y(ys, Scale::automatic);
  x.add_margins(0.02);
  y.add_margins(0.05);
  const auto [data, command] = gnuplot::drawing(curves, "curve", gnuplot::OnTop::first);
  return fmt::format("set xlabel '{}'\nset ylabel {}\n", set.x_name,
                     gnuplot::quote(abridged(set.name, 30))) +
         x.commands('x') + y.commands('y', 280) + data + command;
}

}  // namespace

std::optional<PlotScript> curves_plot(const SweepResult& result, std::span<const CurveSet> sets) {
  std::vector<std::string> panels;
  for (const CurveSet& set : sets) {
    if (std::string panel = panel_of(result, set); !panel.empty())
      panels.push_back(std::move(panel));
  }
  if (panels.empty()) return std::nullopt;

  const int each = panels.size() == 1 ? 500 : 360;
  const gnuplot::Size size{width, legend_height + each * int(panels.size())};
  std::string script = "set multiplot\n";
  for (int i = 0; i < std::ssize(panels); ++i) {
    script += "reset\n" + gnuplot::chart("", "", "") +
              fmt::format("set size 1,{}\nset origin 0,{}\n", double(each) / size.height,
                          1 - double(legend_height + each * (i + 1)) / size.height) +
              "set tmargin 0.5\nset lmargin 12\nset rmargin 3\n";
    script += i > 0 ? "unset key\n"
                    : fmt::format("set key at screen 0.53,{} vertical maxrows 4 font ',10'\n",
                                  1 - 14.0 / size.height);
    script += panels[i];
  }
  return PlotScript{size, script + "unset multiplot\n"};
}

}  // namespace reel::sweeps
