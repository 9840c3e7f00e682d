#include <algorithm>

#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/train/resource_monitor.h"

#include "report/gnuplot.h"

namespace reel {
namespace {

using Sample = ResourceMonitor::Sample;

struct Unit {
  std::string_view name;
  double size;
};

Unit time_unit(double seconds) {
  if (seconds > 5 * 3600) return {"hours", 3600};
  return seconds > 600 ? Unit{"minutes", 60} : Unit{"seconds", 1};
}

// CPU use is a mean over a time, so it is drawn in level stretches. The first samples of a long run
// lie close together, and would look noisier than the rest if they were not joined.
Curve cpu_curve(const std::vector<Sample>& samples, Unit time) {
  const double end = samples.back().seconds;
  Curve curve;
  double before = 0;
  double used = 0;  // in percent times seconds
  double stretch_start = 0;
  double used_at_start = 0;
  for (const Sample& sample : samples) {
    used += sample.cpu_percent * (sample.seconds - before);
    before = sample.seconds;
    const double length = sample.seconds - stretch_start;
    if (length < end / 150 && sample.seconds < end) continue;
    curve.x.insert(curve.x.end(), {stretch_start / time.size, sample.seconds / time.size});
    curve.y.insert(curve.y.end(), 2, (used - used_at_start) / length);
    stretch_start = sample.seconds;
    used_at_start = used;
  }
  curve.name = fmt::format("CPU use: {:.0f}% on average", used / end);
  return curve;
}

Curve memory_curve(std::string_view name, const std::vector<Sample>& samples,
                   std::int64_t Sample::* bytes, Unit time, Unit memory) {
  const std::int64_t peak = std::ranges::max(samples, {}, bytes).*bytes;
  Curve curve{.name = fmt::format("{}: {} at most", name, format_bytes(peak))};
  for (const Sample& sample : samples) {
    curve.x.push_back(sample.seconds / time.size);
    curve.y.push_back(static_cast<double>(sample.*bytes) / memory.size);
  }
  return curve;
}

// One of two plots above each other, with its legend over it.
std::string panel(std::string_view label, double bottom, double highest) {
  return fmt::format(
      "set bmargin at screen {}\nset tmargin at screen {}\nset key at screen 0.53,{}\n"
      "set ylabel {}\nset yrange [0:{}]\n",
      bottom, bottom + 0.33, bottom + 0.37, gnuplot::quote(label), 1.08 * highest);
}

}  // namespace

void ResourceMonitor::plot(const std::filesystem::path& png, const std::string& title) const {
  const std::vector<Sample> all = samples();
  if (all.empty()) fail("cannot draw {}: there are no samples yet; call stop()", png.string());

  const Unit time = time_unit(all.back().seconds);
  const auto peak = double(std::ranges::max(all, {}, &Sample::resident_bytes).resident_bytes);
  const Unit memory = peak > 0x1p32 ? Unit{"GiB", 0x1p30} : Unit{"MiB", 0x1p20};
  const Curve cpu = cpu_curve(all, time);
  const gnuplot::Drawing above = gnuplot::drawing({cpu}, "cpu");
  const gnuplot::Drawing below = gnuplot::drawing(
      {memory_curve("resident", all, &Sample::resident_bytes, time, memory),
       memory_curve("without mapped files", all, &Sample::own_bytes, time, memory)},
      "memory");

  std::string script = gnuplot::chart(gnuplot::shorten(title, 90), "", "");
  script += above.data + below.data;
  script += fmt::format("set multiplot\nset lmargin at screen 0.1\nset xrange [0:{}]\n",
                        1.01 * all.back().seconds / time.size);
  script += panel("% of one core", 0.54, std::max(100.0, std::ranges::max(cpu.y))) + above.command;
  script += fmt::format("unset label\nset xlabel {}\n", gnuplot::quote(time.name));
  script += panel(memory.name, 0.1, std::max(1.0, peak / memory.size)) + below.command;
  gnuplot::draw(png, {1100, 800}, script + "unset multiplot\n");
}

}  // namespace reel
