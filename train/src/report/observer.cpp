#include "reel/train/observer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>

#include "reel/core/fail.h"
#include "reel/data/atomic_file.h"

#include "report/gnuplot.h"

namespace reel {
namespace {

// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

struct Curve {
  std::string name;
  std::vector<Observer::Point> points;  // finite, and at least one
};

// gnuplot labels only the powers of ten, which are too few for a range of two or three of them.
std::string log_axis(double low, double high) {
  std::string script = fmt::format("set logscale y\nset yrange [{}:{}]\n", low, high);
  if (high > 1e5 * low) return script;
  std::vector<double> tics;
  for (int power = int(std::floor(std::log10(low))); power <= std::log10(high); ++power) {
    for (const int digit : {1, 2, 5}) tics.push_back(digit * std::pow(10.0, power));
  }
  return fmt::format("{}set ytics ({})\n", script, fmt::join(tics, ", "));
}

std::string axes(const std::vector<Curve>& curves) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  std::int64_t first_step = 0;
  std::int64_t last_step = 1;
  for (const Curve& curve : curves) {
    const auto [low, high] = std::ranges::minmax(curve.points, {}, &Observer::Point::value);
    lowest = std::min(lowest, low.value);
    highest = std::max(highest, high.value);
    first_step = std::min(first_step, curve.points.front().step);
    last_step = std::max(last_step, curve.points.back().step);
  }
  std::string script = fmt::format("set xrange [{}:{}]\nset format x '%.0f'\nset format y '%g'\n",
                                   first_step, 1.02 * static_cast<double>(last_step));
  if (last_step - first_step < 10) script += "set xtics 1\n";
  if (lowest > 0 && highest > 8 * lowest) {
    script += log_axis(lowest / 1.5, highest * 1.5);
  } else {
    const double margin = 0.06 * (highest > lowest ? highest - lowest : std::abs(highest) + 1);
    script += fmt::format("set yrange [{}:{}]\n", lowest - margin, highest + margin);
  }
  return script;
}

// A sparse series, such as one score an epoch, gets marks: a single point would show no line.
std::string plot_command(const std::vector<Curve>& curves) {
  std::string data;
  std::vector<std::string> elements;
  for (const Curve& curve : curves) {
    const std::size_t number = elements.size();
    data += fmt::format("$curve{} << END\n", number);
    for (const auto [step, value] : curve.points) data += fmt::format("{} {}\n", step, value);
    data += "END\n";
    const std::string title = fmt::format("{}: {:.3g}", curve.name, curve.points.back().value);
    elements.push_back(fmt::format("$curve{} with {} lw 2.5 lc rgb '{}' title {}", number,
                                   curve.points.size() <= 30 ? "linespoints pt 7 ps 1.4" : "lines",
                                   gnuplot::palette[number % gnuplot::palette.size()],
                                   gnuplot::quote(title)));
  }
  return fmt::format("{}plot {}\n", data, fmt::join(elements, ", "));
}

}  // namespace

void Observer::record(std::int64_t step, std::string_view name, double value) {
  if (name.empty() || name == "step") fail("Observer: '{}' cannot name a value", name);
  auto found = std::ranges::find(series_, name, &Series::name);
  if (found == series_.end()) found = series_.insert(found, {std::string(name), {}});
  if (!found->points.empty() && step <= found->points.back().step) {
    fail("Observer: the steps of '{}' must rise, but {} came after {}", name, step,
         found->points.back().step);
  }
  found->points.push_back({step, value});
}

std::vector<Observer::Point> Observer::series(std::string_view name) const {
  const auto found = std::ranges::find(series_, name, &Series::name);
  return found == series_.end() ? std::vector<Point>() : found->points;
}

std::string Observer::csv() const {
  std::string text = "step";
  std::map<std::int64_t, std::vector<std::string>> rows;
  for (std::size_t column = 0; column < series_.size(); ++column) {
    text += ',' + csv_text(series_[column].name);
    for (const auto [step, value] : series_[column].points) {
      auto& cells = rows.try_emplace(step, series_.size()).first->second;
      cells[column] = fmt::format("{:.9g}", value);
    }
  }
  text += '\n';
  for (const auto& [step, cells] : rows)
    text += fmt::format("{},{}\n", step, fmt::join(cells, ","));
  return text;
}

void Observer::flush() const {
  if (!csv_file_.empty()) write_file(csv_file_, csv());
}

void Observer::plot(const std::filesystem::path& png, const PlotOptions& options) const {
  std::vector<Curve> curves;
  for (const auto& [name, points] : series_) {
    if (!options.names.empty() && std::ranges::count(options.names, name) == 0) continue;
    Curve curve{name, points};
    std::erase_if(curve.points, [](Point point) { return !std::isfinite(point.value); });
    if (!curve.points.empty()) curves.push_back(std::move(curve));
  }
  if (curves.empty()) fail("cannot draw {}: no values were recorded", png.string());
  gnuplot::draw(
      png, gnuplot::chart_size,
      gnuplot::chart(options.title, "step", options.label) + axes(curves) + plot_command(curves));
}

}  // namespace reel
