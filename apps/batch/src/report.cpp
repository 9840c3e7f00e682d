// A search as log lines, as a table and as a plot.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "reel/batch/search.h"
#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/io/atomic_file.h"
#include "reel/report/gnuplot.h"
#include "reel/report/script_parts.h"

namespace reel {
namespace {

using Kind = BatchTry::Kind;
using Style = Curve::Style;

const char* name_of(Kind kind) {
  switch (kind) {
    case Kind::dry_run: return "dry run";
    case Kind::real_steps: return "real steps";
    default: return "timing";
  }
}

void add_point(Curve& curve, std::int64_t size, double value) {
  curve.x.push_back(static_cast<double>(size));
  curve.y.push_back(value);
}

std::vector<Curve> throughput_curves(const BatchSearch& search) {
  Curve all{.style = Style::lines_and_points};
  Curve fastest{.name = fmt::format("fastest: {}", search.fastest), .style = Style::points};
  Curve recommended{.name = fmt::format("recommended: {}", search.recommended),
                    .style = Style::points};
  for (const BatchTry& rung : search.tries) {
    if (rung.step_ms == 0) continue;
    const auto add_to = [&](Curve& to) {
      add_point(to, rung.batch_size, rung.samples_per_second());
    };
    add_to(all);
    if (rung.batch_size == search.fastest) add_to(fastest);
    if (rung.batch_size == search.recommended) add_to(recommended);
  }
  if (all.x.empty()) return {};
  if (search.fastest != search.recommended) return {all, fastest, recommended};
  fastest.name = fmt::format("fastest and recommended: {}", search.fastest);
  return {all, fastest};
}

// Real steps that did not fit are left out, since their peak is unknown.
std::vector<Curve> memory_curves(const BatchSearch& search, double unit) {
  std::map<std::int64_t, double> peaks;
  for (const BatchTry& attempt : search.tries) {
    if (!attempt.fits && attempt.kind != Kind::dry_run) continue;
    if (attempt.batch_size / 2 > search.largest) continue;  // it would dwarf the rest
    peaks[attempt.batch_size] = double(attempt.peak_bytes) / unit;
  }
  Curve all{.style = Style::lines_and_points};
  for (const auto& [size, peak] : peaks) add_point(all, size, peak);
  Curve largest{.name = fmt::format("largest: {}, limited by {}", search.largest,
                                    to_string(search.limited_by)),
                .style = Style::points};
  add_point(largest, search.largest, double(search.peak_bytes) / unit);
  if (search.limited_by != BatchBound::memory) return {all, largest};
  const double limit = double(search.limit.bytes) / unit;
  return {all,
          largest,
          {.name = "limit: " + format_bytes(search.limit.bytes),
           .x = {all.x.front() / 1.2, all.x.back() * 1.2},
           .y = {limit, limit},
           .style = Style::dashes}};
}

// One panel between two heights of the plot, with its legend over it.
std::string panel(const std::vector<Curve>& curves, std::string_view label, double bottom,
                  double top) {
  double highest = 0;
  for (const Curve& curve : curves) highest = std::max(highest, std::ranges::max(curve.y));
  return fmt::format(
      "set bmargin at screen {}\nset tmargin at screen {}\nset key at screen 0.53,{}\n"
      "set ylabel {}\nset yrange [0:{}]\n",
      bottom, top, top + 0.04, gnuplot::quote(label), highest > 0 ? 1.08 * highest : 1);
}

// Labels every power of two, or where they would touch, every second or third.
std::string size_axis(double smallest, double largest) {
  const int step = 2 << std::min(2, std::ilogb(largest / smallest) / 12);
  return fmt::format(
      "set logscale x 2\nset xrange [{}:{}]\nset xtics 1,{}\nunset mxtics\nset format x '%.0f'\n"
      "set format y '%.9g'\n",
      smallest / 1.25, largest * 1.25, step);
}

}  // namespace

std::string_view to_string(BatchBound bound) {
  switch (bound) {
    case BatchBound::data: return "data";
    case BatchBound::max: return "max";
    default: return "memory";
  }
}

std::string to_string(const BatchTry& attempt) {
  const bool ended_early = !attempt.fits && attempt.kind != Kind::dry_run;
  std::string outcome = attempt.fits ? "fits" : "too large";
  if (attempt.step_ms > 0) {
    outcome = fmt::format("{:.0f} samples/s, {:.4g} ms a step", attempt.samples_per_second(),
                          attempt.step_ms);
  }
  return fmt::format("{:<10} {:>10} {:>12}  {}", name_of(attempt.kind), attempt.batch_size,
                     (ended_early ? "> " : "") + format_bytes(attempt.peak_bytes), outcome);
}

void BatchSearch::save_csv(const std::filesystem::path& path) const {
  std::string text = "kind,batch_size,fits,peak_bytes,seconds,step_ms,samples_per_second\n";
  for (const BatchTry& attempt : tries) {
    text += fmt::format("{},{},{:d},{},{:.6g},", name_of(attempt.kind), attempt.batch_size,
                        attempt.fits, attempt.peak_bytes, attempt.seconds);
    text += attempt.step_ms > 0
                ? fmt::format("{:.6g},{:.6g}\n", attempt.step_ms, attempt.samples_per_second())
                : ",\n";
  }
  write_file(path, text);
}

void BatchSearch::plot(const std::filesystem::path& png, const std::string& title) const {
  if (std::ranges::none_of(tries, &BatchTry::fits)) {
    fail("cannot draw {}: the search has no size that fits", png.string());
  }
  const bool in_gib = peak_bytes > std::int64_t{1} << 30;
  const char* unit = in_gib ? "peak memory, GiB" : "peak memory, MiB";
  const std::vector<Curve> memory = memory_curves(*this, in_gib ? 0x1p30 : 0x1p20);
  const std::vector<Curve> speed = throughput_curves(*this);
  const bool is_timed = !speed.empty();

  const gnuplot::Drawing below = gnuplot::drawing(memory, "memory");
  const gnuplot::Drawing above = is_timed ? gnuplot::drawing(speed, "speed") : gnuplot::Drawing();
  std::string script = gnuplot::chart(shortened(title, 90), "", "");
  script += above.data + below.data + "set multiplot\nset lmargin at screen 0.12\n";
  script += size_axis(memory.front().x.front(), memory.front().x.back());
  if (is_timed) {
    script += panel(speed, "samples a second", 0.54, 0.87) + above.command + "unset label\n";
  }
  script += "set xlabel 'batch size'\n";
  script += panel(memory, unit, 0.12, is_timed ? 0.43 : 0.87) + below.command;
  gnuplot::draw(png, {1100, is_timed ? 800 : 660}, script + "unset multiplot\n");
}

}  // namespace reel
