// Tables and the roofline plot.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "reel/bench/bench.h"
#include "reel/core/fail.h"
#include "reel/io/text.h"
#include "reel/report/plot.h"

namespace reel {
namespace {

using Cells = std::vector<std::string>;

// The first column is aligned left, and the others right.
std::string aligned(const std::vector<Cells>& rows) {
  std::vector<std::int64_t> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], columns_of(row[i]));
  }
  std::string text;
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - columns_of(row[i]), ' ');
      text += i == 0 ? row[i] + gap : "  " + gap + row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string time_text(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", seconds * 1e3)
                          : fmt::format("{:.2f} s", seconds);
}

std::string noise_text(std::optional<double> noise) {
  return noise ? fmt::format("±{:.1f}%", 100 * *noise) : "";
}

std::string giga(double rate) { return rate > 0 ? fmt::format("{:.1f}", rate / 1e9) : ""; }

// With many results, a family shares a colour; its template argument is left out.
std::string legend_of(const std::string& name, std::size_t results) {
  return results <= 6 ? name : name.substr(0, name.find_first_of("/<"));
}

}  // namespace

std::string to_string(const BenchRun& run) {
  std::vector<Cells> rows{{"benchmark", "time", "noise", "GFLOP/s", "GB/s", "share", "of the"}};
  for (const BenchResult& result : run.results) {
    const double time = result.median();
    Cells& row =
        rows.emplace_back(Cells{printable(result.name), time_text(time), noise_text(result.noise()),
                                giga(result.work.flops / time), giga(result.work.bytes / time)});
    if (const double share = result.share_of(run.limits); share > 0) {
      row.insert(row.end(), {fmt::format("{:.0f}%", 100 * share),
                             result.is_memory_bound(run.limits) ? "bandwidth" : "ceiling"});
    }
  }
  return fmt::format("{}: a ceiling of {} GFLOP/s, and a bandwidth of {} GB/s\n\n{}", run.device,
                     giga(run.limits.flops), giga(run.limits.bytes), aligned(rows));
}

std::string to_string(const std::vector<BenchChange>& changes) {
  std::vector<Cells> rows{{"benchmark", "before", "after", "change", "noise", "verdict"}};
  for (const BenchChange& change : changes) {
    const char* verdict = change.noise ? "within noise" : "too few repetitions";
    if (change.is_significant) verdict = change.after < change.before ? "faster" : "slower";
    rows.push_back({printable(change.name), time_text(change.before), time_text(change.after),
                    fmt::format("{:+.1f}%", 100 * (change.after / change.before - 1)),
                    noise_text(change.noise), verdict});
  }
  return aligned(rows);
}

void plot_roofline(const std::filesystem::path& png, const BenchRun& run) {
  const double ceiling = run.limits.flops / 1e9;
  const double bandwidth = run.limits.bytes / 1e9;
  const double ridge = ceiling / bandwidth;
  double least = ridge / 8;
  double most = ridge * 8;
  std::map<std::string, Curve> families;
  for (const BenchResult& result : run.results) {
    if (result.work.flops <= 0 || result.work.bytes <= 0) continue;
    const double intensity = result.work.flops / result.work.bytes;
    Curve& family = families[legend_of(result.name, run.results.size())];
    family.x.push_back(intensity);
    family.y.push_back(result.work.flops / result.median() / 1e9);
    least = std::min(least, intensity / 1.5);
    most = std::max(most, intensity * 1.5);
  }
  std::vector<Curve> curves{{.name = fmt::format("{:.0f} GB/s, {:.0f} GFLOP/s", bandwidth, ceiling),
                             .x = {least, ridge, most},
                             .y = {least * bandwidth, ceiling, ceiling},
                             .style = Curve::Style::dashes}};
  for (auto& [name, family] : families) {
    curves.push_back({abridged(name, 48), family.x, family.y, Curve::Style::points});
  }
  plot(png, curves,
       {.title = "Roofline of " + run.device,
        .x_label = "arithmetic intensity (FLOP a byte)",
        .y_label = "GFLOP/s",
        .x_scale = Scale::log,
        .y_scale = Scale::log});
}

}  // namespace reel
