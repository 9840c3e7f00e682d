#include "reel/sweep/scaling.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reel/core/fail.h"
#include "reel/report/plot.h"

namespace reel {

Scaling measure_scaling(const std::string& name, std::vector<std::int64_t> counts,
                        const SweepCommand& command, const ScalingOptions& options) {
  std::ranges::sort(counts);
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  if (counts.empty() || counts.front() < 1) fail("measure_scaling: it needs counts of 1 or more");
  if (options.rounds < 1) fail("measure_scaling: it needs a round, got {}", options.rounds);

  Scaling scaling{name};
  for (const std::int64_t count : counts) scaling.points.push_back({count, INFINITY});
  const AnySetting variable{.name = name, .values = {counts.begin(), counts.end()}};
  SweepOptions how{.minimize = "running_time",
                   .folder = options.folder,
                   .overwrite = true,
                   .plots = false,
                   .show_progress = options.show_progress};
  for (std::int64_t round = 0; round < options.rounds; ++round) {
    const SweepResult result = sweep({variable}, command, how);
    how.folder = result.folder;
    for (const SweepRow& row : result.rows) {
      const auto count = row.values.front().as<std::int64_t>();
      if (row.status != TrialStatus::ok) fail("the run with {}={}: {}", name, count, row.reason);
      ScalingPoint& point = *std::ranges::find(scaling.points, count, &ScalingPoint::count);
      point.seconds = std::min(point.seconds, row.running_time);
      point.folder = row.runs.front().folder;
    }
  }
  const double alone = double(counts.front()) * scaling.points.front().seconds;
  for (ScalingPoint& point : scaling.points) point.speedup = alone / point.seconds;
  return scaling;
}

std::string to_csv(const Scaling& scaling) {
  std::string csv = scaling.name + ",Time\n";
  csv.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(csv.front())));
  for (const ScalingPoint& point : scaling.points) {
    csv += fmt::format("{},{:.3f}\n", point.count, point.seconds);
  }
  return csv;
}

void plot_speedup(const std::filesystem::path& png, const std::vector<Scaling>& scalings) {
  std::vector<Curve> curves;
  std::vector<std::string> names;
  double most = 1;
  for (const Scaling& scaling : scalings) {
    Curve curve{.name = scaling.name, .style = Curve::Style::lines_and_points};
    for (const ScalingPoint& point : scaling.points) {
      curve.x.push_back(double(point.count));
      curve.y.push_back(point.speedup);
      most = std::max(most, double(point.count));
    }
    curves.push_back(std::move(curve));
    names.push_back(scaling.name);
  }
  Curve ideal{"ideal", {1, most}, {1, most}, Curve::Style::dashes};
  ideal.faint = true;
  curves.insert(curves.begin(), ideal);
  plot(png, curves,
       {.title = "Speed-up of the whole run",
        .x_label = fmt::to_string(fmt::join(names, " or ")),
        .y_label = "speed-up"});
}

}  // namespace reel
