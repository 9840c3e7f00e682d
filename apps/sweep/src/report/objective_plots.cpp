// Charts with the objective on the vertical axis.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/integers.h"
#include "reel/report/axis.h"

#include "report/colours.h"
#include "report/plots.h"
#include "report/text.h"
#include "report/variable_axis.h"

namespace reel::sweeps {
namespace {

using Place = std::function<double(const SweepRow&)>;

// What one chart plots: gnuplot's data blocks, and an element of the plot command for each.
class Layers {
 public:
  /// `points` has a line for each point. Later layers lie on top.
  void add(const std::string& points, std::string_view look, std::string_view title = "") {
    if (points.empty()) return;
    data_ += fmt::format("$layer{} << END\n{}END\n", elements_.size(), points);
    elements_.push_back(
        fmt::format("$layer{} {} title {}", elements_.size(), look, gnuplot::quote(title)));
  }
  std::string script() const {
    return fmt::format("{}plot {}\n", data_, fmt::join(elements_, ", "));
  }

 private:
  std::string data_;
  std::vector<std::string> elements_;
};

// The vertical axis leaves out scores that are huge beside the median. Those, and trials without a
// score, stand in a strip along its bad end.
class ObjectiveChart {
 public:
  explicit ObjectiveChart(const SweepResult& result) : result_(result) {
    std::vector<double> scores;
    for (const SweepRow& row : result.rows) {
      if (has_score(row)) scores.push_back(sign() * score_of(row));
    }
    if (scores.empty()) return;
    std::ranges::sort(scores);
    const double median = scores[(scores.size() - 1) / 2];
    const double reach = 20 * std::max(median - scores.front(), std::abs(median));
    limit_ = reach > 0 ? median + reach : HUGE_VAL;
    for (const SweepRow& row : result.rows) {
      if (is_shown(row)) shown_.push_back(score_of(row));
    }
  }

  bool is_empty() const { return shown_.empty(); }
  double score_of(const SweepRow& row) const { return metric_of(row.metrics, result_.objective); }
  bool is_shown(const SweepRow& row) const { return has_score(row) && fits(score_of(row)); }

  std::string axis_commands(bool with_seeds, std::int64_t pixels) const {
    std::vector<double> values = shown_;
    const bool log =
        std::ranges::min(values) > 0 && std::ranges::max(values) > 8 * std::ranges::min(values);
    bool needs_strip = false;
    for (const SweepRow& row : result_.rows) {
      needs_strip = needs_strip || !is_shown(row);
      if (!with_seeds || !is_shown(row)) continue;
      values.insert(values.end(), {score_of(row) - spread_of(row), score_of(row) + spread_of(row)});
      for (const double score : seeds_of(row)) values.push_back(score);
    }
    gnuplot::Axis axis(values, log ? Scale::log : Scale::linear);
    axis.add_margins(needs_strip ? 0.13 : 0.06);
    if (!needs_strip) return axis.commands('y', pixels);
    return fmt::format(
        "{}set y2range [0:1]\nset object rect from graph 0,{} to graph 1,{} back "
        "fc rgb '#f3f3f3' fs solid noborder\n",
        axis.commands('y', pixels), strip() - half_strip, strip() + half_strip);
  }

  /// Each seed's score, and a bar of one standard deviation either way.
  void add_seeds(Layers& layers, const Place& place) const {
    std::string seeds;
    std::string bars;
    for (const SweepRow& row : result_.rows) {
      if (row.status != TrialStatus::ok || !is_shown(row) || row.spread.empty()) continue;
      for (const double score : seeds_of(row)) seeds += fmt::format("{} {}\n", place(row), score);
      bars += fmt::format("{} {} {}\n", place(row), score_of(row), spread_of(row));
    }
    layers.add(bars, "with yerrorbars pt -1 lw 1.5 lc rgb '#0072b2'", "standard deviation");
    layers.add(seeds, "with points pt 7 ps 0.8 lc rgb '#8fbfdc'", "one seed");
  }

  /// A point for each trial.
  void add_trials(Layers& layers, const Place& place) const {
    std::map<TrialStatus, std::string> inside;
    std::map<TrialStatus, std::string> without_score;
    std::string beyond;
    for (const SweepRow& row : result_.rows) {
      if (is_shown(row)) {
        inside[row.status] += fmt::format("{} {}\n", place(row), score_of(row));
      } else {
        std::string& points = has_score(row) ? beyond : without_score[row.status];
        points += fmt::format("{} {}\n", place(row), strip());
      }
    }
    const double dot = std::clamp(8 / std::sqrt(double(shown_.size())), 0.6, 1.5);
    layers.add(inside[TrialStatus::pruned], marker_of(TrialStatus::pruned), "pruned");
    layers.add(inside[TrialStatus::ok],
               fmt::format("with points pt 7 ps {} lc rgb '#0072b2'", dot));
    layers.add(beyond,
               fmt::format("axes x1y2 with points pt {} ps 1.5 lc rgb '#0072b2'",
                           result_.maximize ? 11 : 9),
               "off the scale");
    for (const auto& [status, points] : without_score) {
      layers.add(points, "axes x1y2 " + marker_of(status), to_string(status));
    }
    if (const SweepRow* best = result_.best(); best != nullptr && is_shown(*best)) {
      layers.add(fmt::format("{} {}\n", place(*best), score_of(*best)),
                 fmt::format("with points pt 6 ps {} lw 2 lc rgb '#d55e00'", dot + 1.1),
                 "best: " + number_text(score_of(*best), objective_digits(result_)));
    }
  }

 private:
  static constexpr double half_strip = 0.035;  // of the chart's height

  double strip() const { return result_.maximize ? half_strip : 1 - half_strip; }
  double sign() const { return result_.maximize ? -1 : 1; }
  bool fits(double score) const {
    return sign() * score <= limit_ && gnuplot::can_show(score, Scale::linear);
  }
  bool has_score(const SweepRow& row) const {
    return (row.status == TrialStatus::ok || row.status == TrialStatus::pruned) &&
           std::isfinite(score_of(row));
  }
  double spread_of(const SweepRow& row) const {
    const double spread = metric_of(row.spread, result_.objective);
    return gnuplot::can_show(spread, Scale::linear) ? spread : 0;
  }
  std::vector<double> seeds_of(const SweepRow& row) const {
    std::vector<double> scores;
    for (const TrialRun& run : row.runs) {
      const double score = result_.objective == "running_time"
                               ? run.running_time
                               : metric_of(run.metrics, result_.objective);
      if (fits(score)) scores.push_back(score);
    }
    return scores;
  }

  const SweepResult& result_;
  double limit_ = 0;  // of sign() * score
  std::vector<double> shown_;
};

std::vector<const SweepRow*> in_order(const SweepResult& result, const Place& place) {
  std::vector<const SweepRow*> rows;
  rows.reserve(result.rows.size());
  for (const SweepRow& row : result.rows) {
    if (!std::isnan(place(row))) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [&](const SweepRow* row) { return place(*row); });
  return rows;
}

std::string chart_of(const SweepResult& result, std::string_view x_label) {
  return gnuplot::chart(abridged(heading_of(result), 80), abridged(x_label, 80),
                        abridged(result.objective, 45)) +
         "set key font ',11' width 0\n";
}

}  // namespace

std::optional<PlotScript> line_plot(const SweepResult& result, std::size_t variable) {
  const ObjectiveChart chart(result);
  if (chart.is_empty()) return std::nullopt;
  const VariableAxis x(result.variables[variable]);
  const Place place = [&](const SweepRow& row) { return x.place_of(row.values[variable]); };

  Layers layers;
  std::string line;  // which a trial that went wrong breaks
  std::int64_t joined = 0;
  for (const SweepRow* row : in_order(result, place)) {
    if (row->status == TrialStatus::pruned) continue;
    line += chart.is_shown(*row) ? fmt::format("{} {}\n", place(*row), chart.score_of(*row)) : "\n";
    joined += chart.is_shown(*row) ? 1 : 0;
  }
  if (x.is_numeric() && joined > 1) layers.add(line, "with lines lw 2 lc rgb '#0072b2'");
  chart.add_seeds(layers, place);
  chart.add_trials(layers, place);
  return PlotScript{gnuplot::chart_size, chart_of(result, result.variables[variable].name) +
                                             x.commands('x', 950) + chart.axis_commands(true, 480) +
                                             layers.script()};
}

std::optional<PlotScript> variable_plots(const SweepResult& result,
                                         std::span<const std::size_t> variables) {
  const ObjectiveChart chart(result);
  if (chart.is_empty()) return std::nullopt;
  const std::int64_t count = std::min<std::int64_t>(std::ssize(variables), 24);
  const std::int64_t columns = count == 4 ? 2 : 3;
  constexpr int heading = 90;  // pixels
  constexpr int panel = 340;
  const gnuplot::Size size{1200, heading + panel * int(ceil_div(count, columns))};

  std::string script = "set multiplot\n";
  for (std::int64_t i = 0; i < count; ++i) {
    const std::size_t variable = variables[i];
    const VariableAxis x(result.variables[variable]);
    const std::int64_t row = i / columns;
    script += "reset\n" + gnuplot::chart("", abridged(result.variables[variable].name, 32), "") +
              fmt::format("set size {},{}\nset origin {},{}\n", 1.0 / double(columns),
                          double(panel) / size.height, double(i % columns) / double(columns),
                          1 - double(heading + panel * (row + 1)) / size.height) +
              "set tmargin 0.5\nset rmargin 2.5\nset tics font ',10'\n" +
              x.commands('x', size.width / columns - 100) + chart.axis_commands(false, 250);
    script += i > 0 ? "unset key\n"
                    : fmt::format(
                          "set label {} at screen 0.5,{} center font ',15'\n"
                          "set key at screen 0.5,{} font ',11' maxrows 1\n",
                          gnuplot::quote(abridged(heading_of(result), 90)), 1 - 28.0 / size.height,
                          1 - 52.0 / size.height);
    Layers layers;
    chart.add_trials(layers,
                     [&](const SweepRow& each) { return x.place_of(each.values[variable]); });
    script += layers.script();
  }
  return PlotScript{size, script + "unset multiplot\n"};
}

std::optional<PlotScript> progress_plot(const SweepResult& result) {
  const ObjectiveChart chart(result);
  if (chart.is_empty()) return std::nullopt;
  const Place place = [](const SweepRow& row) { return double(row.run_num); };
  const std::vector<const SweepRow*> rows = in_order(result, place);

  std::string steps;
  const SweepRow* best = nullptr;
  for (const SweepRow* row : rows) {
    const bool counts = row->status == TrialStatus::ok && chart.is_shown(*row);
    if (counts && (best == nullptr || row < best)) best = row;  // the result's rows are ranked
    if (best != nullptr) steps += fmt::format("{} {}\n", place(*row), chart.score_of(*best));
  }
  Layers layers;
  layers.add(steps, "with steps lw 2 lc rgb '#d55e00'", "best so far");
  chart.add_trials(layers, place);
  gnuplot::Axis x({place(*rows.front()), place(*rows.back())}, Scale::linear);
  x.add_margins(0.02);
  return PlotScript{gnuplot::chart_size, chart_of(result, "run") + x.commands('x') +
                                             chart.axis_commands(false, 480) + layers.script()};
}

std::string heading_of(const SweepResult& result) {
  return fmt::format("{}{}, {} is better", result.objective,
                     result.repeats > 1 ? fmt::format(" (mean of {} seeds)", result.repeats) : "",
                     result.maximize ? "higher" : "lower");
}

std::string marker_of(TrialStatus status) {
  constexpr int shapes[] = {7, 2, 3, 4, 6};  // a dot, a cross, a star, a square, a ring
  return fmt::format("with points pt {} ps 1.2 lw {} lc rgb '{}'", shapes[static_cast<int>(status)],
                     status == TrialStatus::pruned ? 1 : 2, colours_of(status).text);
}

}  // namespace reel::sweeps
