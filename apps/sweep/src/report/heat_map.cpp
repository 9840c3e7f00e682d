#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/report/script_parts.h"

#include "report/colours.h"
#include "report/plots.h"
#include "report/text.h"
#include "report/variable_axis.h"

namespace reel::sweeps {
namespace {

using gnuplot::quote;

constexpr std::size_t most_levels = 24;  // along a side of cells
constexpr std::int64_t longest_level = 24;
constexpr std::int64_t character_pixels = 10;

// A bar of shades 0 to 1, with the best at the top. It is labelled with the values.
std::string colour_bar(const SweepResult& result, const ShadeScale& scale) {
  std::vector<std::string> stops;
  std::vector<Mark> tics;
  const double extent = std::abs(scale.value_at(1) - scale.value_at(0));
  const double hidden_digits = std::log10(std::abs(scale.value_at(1)) / extent);
  const int digits = hidden_digits > 0.5 ? int(std::min(hidden_digits + 3.5, 8.0)) : 3;
  for (const double shade : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    stops.push_back(fmt::format("{} '{}'", shade, colours_of(shade).fill));
    tics.push_back({number_text(scale.value_at(shade), digits), shade});
  }
  if (scale.is_cut()) tics.front().text.insert(0, result.maximize ? "≤ " : "≥ ");
  return fmt::format(
      "set palette defined ({})\nset cbrange [0:1]\nset cbtics {} scale 0 font ',10'\n{}",
      fmt::join(stops, ", "), gnuplot::tic_list(tics),
      scale.has_extent() ? "" : "unset colorbox\n");
}

class CellMap {
 public:
  CellMap(const SweepResult& result, std::size_t across, std::size_t up)
      : result_(result),
        scale_(objective_scale(result)),
        digits_(objective_digits(result)),
        across_(side_of(across)),
        up_(side_of(up)) {
    std::int64_t widest = std::ssize(std::string_view("diverged"));
    for (const SweepRow& row : result.rows)
      widest = std::max(widest, columns_of(lines_of(row).first));
    cell_width_ = std::clamp<std::int64_t>(760 / across_.count(), 9 * widest + 12, 170);
    cell_height_ = std::clamp<std::int64_t>(440 / up_.count(), 44, 90);
    slanted_ = character_pixels * across_.widest + 8 > cell_width_;
    const std::int64_t slant = slanted_ ? 8 * across_.widest : 0;
    left_ = std::max(character_pixels * up_.widest + 70, slant - cell_width_ / 2 + 20);
    bottom_ = 80 + slant * 3 / 4;
  }

  PlotScript plot_script() const {
    std::string script = frame() + colour_bar(result_, scale_);
    for (const SweepRow& row : result_.rows) script += cell(row);
    // The cells are objects. gnuplot shows the bar only if something is plotted with the palette.
    return {size(), script + "$outside << END\n-9 -9 0\nEND\nplot $outside with points palette\n"};
  }

 private:
  static constexpr std::int64_t top = 70;
  static constexpr std::int64_t right = 160;

  struct Side {
    std::size_t variable;
    std::vector<SettingValue> levels;
    std::vector<Mark> tics;
    std::int64_t widest = 0;

    std::int64_t count() const { return std::ssize(levels); }
    double place_of(const SweepRow& row) const {
      return double(std::ranges::find(levels, row.values[variable]) - levels.begin());
    }
  };

  Side side_of(std::size_t variable) const {
    Side side{variable, levels_of(result_.variables[variable])};
    for (const SettingValue& level : side.levels) {
      side.tics.push_back(
          {value_label(level, side.levels, longest_level), double(side.tics.size())});
      side.widest = std::max(side.widest, columns_of(side.tics.back().text));
    }
    return side;
  }

  std::int64_t width() const { return cell_width_ * across_.count(); }
  std::int64_t height() const { return cell_height_ * up_.count(); }
  gnuplot::Size size() const {
    return {int(left_ + width() + right), int(bottom_ + height() + top)};
  }

  std::string at(std::int64_t x, std::int64_t y) const { return gnuplot::at_pixel(size(), x, y); }

  std::string frame() const {
    const auto name_of = [&](const Side& side, std::int64_t pixels) {
      return quote(abridged(result_.variables[side.variable].name, pixels / character_pixels));
    };
    return gnuplot::margins(size(), left_, left_ + width(), bottom_, bottom_ + height()) +
           fmt::format("set xrange [-0.5:{}]\nset yrange [-0.5:{}]\n",
                       double(across_.count()) - 0.5, double(up_.count()) - 0.5) +
           "unset key\nunset border\nset tics nomirror scale 0 textcolor rgb '#333333'\n" +
           fmt::format("set xtics {} {}\nset ytics {}\n", gnuplot::tic_list(across_.tics),
                       slanted_ ? "rotate by 40 right" : "", gnuplot::tic_list(up_.tics)) +
           fmt::format("set colorbox user origin {} size {} noborder\n",
                       at(left_ + width() + 24, bottom_), at(16, height())) +
           fmt::format("set label {} at {} center font ',15'\n",
                       quote(abridged(heading_of(result_), size().width / 12)),
                       at(size().width / 2, size().height - 32)) +
           fmt::format("set label {} at {} center textcolor rgb '#444444'\n",
                       name_of(across_, width() + 100), at(left_ + width() / 2, 24)) +
           fmt::format("set label {} at {} center rotate by 90 textcolor rgb '#444444'\n",
                       name_of(up_, height() + 100), at(24, bottom_ + height() / 2));
  }

  // What a cell says, and in smaller letters below.
  std::pair<std::string, std::string> lines_of(const SweepRow& row) const {
    const std::string status(to_string(row.status));
    const double value = metric_of(row.metrics, result_.objective);
    const bool has_score = row.status == TrialStatus::ok || row.status == TrialStatus::pruned;
    if (!has_score || !std::isfinite(value)) return {status, ""};
    const std::string text = number_text(value, std::abs(value) >= 1e7 ? 2 : digits_);
    if (row.status == TrialStatus::pruned) return {text, status};
    const double spread = metric_of(row.spread, result_.objective);
    return {text, std::isfinite(spread) ? "± " + number_text(spread, 2) : ""};
  }

  std::string cell(const SweepRow& row) const {
    const double x = across_.place_of(row);
    const double y = up_.place_of(row);
    const double value = metric_of(row.metrics, result_.objective);
    const Colours colours = row.status == TrialStatus::ok && std::isfinite(value)
                                ? colours_of(scale_.shade_of(value))
                                : colours_of(row.status);
    const auto rectangle = [&](double inset, std::string_view look) {
      const double half_x = 0.5 - inset / double(cell_width_);
      const double half_y = 0.5 - inset / double(cell_height_);
      return fmt::format("set object rect from {},{} to {},{} {}\n", x - half_x, y - half_y,
                         x + half_x, y + half_y, look);
    };
    const auto label = [&](const std::string& text, double pixels_up, std::string_view font) {
      return fmt::format("set label {} at {},{} center front font '{}' textcolor rgb '{}'\n",
                         quote(text), x, y + pixels_up / double(cell_height_), font, colours.text);
    };
    const bool is_best = &row == result_.best();
    const auto [first, second] = lines_of(row);
    std::string script = rectangle(1, fmt::format("fc rgb '{}' fs solid noborder", colours.fill));
    if (is_best) script += rectangle(4, "front fs empty border lc rgb '#ffffff' lw 2");
    script += label(first, second.empty() ? 0 : 8, is_best ? "DejaVu Sans Bold,11" : ",11");
    return second.empty() ? script : script + label(second, -9, ",9");
  }

  const SweepResult& result_;
  ShadeScale scale_;
  int digits_;
  Side across_, up_;
  bool slanted_ = false;  // the labels below
  std::int64_t cell_width_ = 0, cell_height_ = 0, left_ = 0, bottom_ = 0;
};

PlotScript dot_map(const SweepResult& result, std::size_t across, std::size_t up) {
  constexpr gnuplot::Size size{1100, 760};
  const VariableAxis x(result.variables[across]);
  const VariableAxis y(result.variables[up]);
  const ShadeScale scale = objective_scale(result);
  const double dot = std::clamp(20 / std::sqrt(double(result.rows.size())), 0.7, 2.4);

  std::map<TrialStatus, std::string, std::greater<>> points;
  std::string point;  // the best comes last, and lies on top
  for (std::size_t i = result.rows.size(); i-- > 0;) {
    const SweepRow& row = result.rows[i];
    const double value = metric_of(row.metrics, result.objective);
    point = fmt::format("{} {} {}\n", x.place_of(row.values[across]), y.place_of(row.values[up]),
                        std::isfinite(value) ? scale.shade_of(value) : 0);
    points[row.status] += point;
  }

  std::string script =
      gnuplot::chart(abridged(heading_of(result), 80), abridged(result.variables[across].name, 80),
                     abridged(result.variables[up].name, 55)) +
      x.commands('x', 800) + y.commands('y', 560) + colour_bar(result, scale) +
      "set rmargin at screen 0.86\nset colorbox user origin graph 1.025, 0 size graph 0.018, 1 "
      "noborder\n";
  std::vector<std::string> elements;
  for (const auto& [status, lines] : points) {
    script += fmt::format("${} << END\n{}END\n", to_string(status), lines);
    if (status != TrialStatus::ok) {
      elements.push_back(
          fmt::format("${0} using 1:2 {1} title '{0}'", to_string(status), marker_of(status)));
    }
  }
  if (const SweepRow* best = result.best()) {
    script += fmt::format("$best << END\n{}END\n", point);
    // Each dot has a rim, since the palest would vanish.
    elements.push_back(fmt::format(
        "$ok using 1:2 with points pt 7 ps {} lc rgb '#777777' notitle, "
        "$ok using 1:2:3 with points pt 7 ps {} palette notitle, "
        "$best using 1:2 with points pt 6 ps {} lw 2 lc rgb '#d55e00' title 'best: {} in run {}'",
        dot + 0.2, dot, dot + 1.1,
        number_text(metric_of(best->metrics, result.objective), objective_digits(result)),
        best->run_num));
  }
  return {size, fmt::format("{}plot {}\n", script, fmt::join(elements, ", "))};
}

}  // namespace

PlotScript heat_map(const SweepResult& result, std::size_t across, std::size_t up) {
  const std::size_t columns = levels_of(result.variables[across]).size();
  const std::size_t rows = levels_of(result.variables[up]).size();
  if (std::min(columns, rows) == 0 || std::max(columns, rows) > most_levels) {
    return dot_map(result, across, up);
  }
  // The longer side lies across, unless that would be too wide for a screen.
  if ((columns < rows) == (std::max(columns, rows) <= 12) && columns != rows) std::swap(across, up);
  return CellMap(result, across, up).plot_script();
}

}  // namespace reel::sweeps
