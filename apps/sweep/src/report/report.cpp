#include "report.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/error.h"
#include "reel/io/atomic_file.h"
#include "reel/report/gnuplot.h"
#include "reel/report/script_parts.h"

#include "report/page.h"
#include "report/plots.h"

namespace reel::sweeps {
namespace {

struct Planned {
  std::string_view file, caption;
  std::optional<PlotScript> drawing;
};

std::vector<Planned> plan_plots(const SweepResult& result, const RunCurves& curves) {
  if (result.rows.empty()) return {};
  std::vector<std::size_t> varied;
  bool has_range = false;
  for (std::size_t i = 0; i < result.variables.size(); ++i) {
    const AnySetting& variable = result.variables[i];
    if (variable.range || variable.values.size() > 1) varied.push_back(i);
    has_range = has_range || variable.range;
  }
  if (varied.empty() && result.variables.size() == 1) varied = {0};

  std::vector<Planned> plan;
  if (varied.size() == 1) {
    plan.push_back({"line.png", "By value", line_plot(result, varied[0])});
  } else if (varied.size() == 2) {
    plan.push_back({"heatmap.png", "Heat map", heat_map(result, varied[0], varied[1])});
  } else if (varied.size() > 2) {
    plan.push_back({"variables.png", "By variable", variable_plots(result, varied)});
  }
  if (has_range) plan.push_back({"progress.png", "The search", progress_plot(result)});
  plan.push_back({"curves.png", "Curves", curves_plot(result, curves.sets)});
  return plan;
}

std::vector<Figure> draw_plots(const SweepResult& result, const RunCurves& curves,
                               std::vector<std::string>& warnings) {
  std::vector<Figure> figures;
  std::vector<std::string_view> outdated(report_files.begin() + 1, report_files.end());
  std::map<std::string, std::vector<std::string_view>> failures;  // a missing gnuplot is said once
  for (const auto& [file, caption, drawing] : plan_plots(result, curves)) {
    if (!drawing) continue;
    std::erase(outdated, file);
    try {
      figures.push_back({std::string(caption), gnuplot::render(drawing->size, drawing->script)});
      write_file(result.folder / file, figures.back().png);
    } catch (const std::runtime_error& error) {
      failures[error.what()].push_back(file);
    }
  }
  for (const auto& [reason, files] : failures) {
    warnings.push_back(fmt::format("cannot draw {}: {}", fmt::join(files, ", "), reason));
  }
  for (const std::string_view file : outdated) {
    std::error_code ignored;
    std::filesystem::remove(result.folder / file, ignored);
  }
  return figures;
}

}  // namespace

std::vector<std::string> write_report(const SweepResult& result, bool plots) {
  std::vector<std::string> warnings;
  RunCurves curves;
  std::vector<Figure> figures;
  if (plots) {
    curves = read_curves(result);
    if (!curves.warning.empty()) warnings.push_back(curves.warning);
    figures = draw_plots(result, curves, warnings);
  }
  write_file(result.folder / report_files.front(), page_of(result, figures, curves.sets));
  return warnings;
}

}  // namespace reel::sweeps
