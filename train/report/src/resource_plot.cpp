#include <algorithm>

#include "reel/core/fail.h"
#include "reel/core/units.h"
#include "reel/report/gnuplot.h"
#include "reel/report/resource_monitor.h"
#include "reel/report/script_parts.h"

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

Unit memory_unit(std::int64_t bytes) {
  return bytes > std::int64_t{1} << 32 ? Unit{"GiB", 0x1p30} : Unit{"MiB", 0x1p20};
}

std::int64_t peak_of(const std::vector<Sample>& samples,
                     std::int64_t Sample::* bytes = &Sample::resident_bytes) {
  return std::ranges::max(samples, {}, bytes).*bytes;
}

// CPU use is a mean over a time, so it is drawn in level stretches. The first samples of a long run
// lie close together, and would look noisier than the rest if they were not joined.
Curve cpu_curve(std::string_view name, const std::vector<Sample>& samples, Unit time) {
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
  curve.name = fmt::format("{}: {:.0f}% on average", name, used / end);
  return curve;
}

Curve memory_curve(std::string_view name, const std::vector<Sample>& samples,
                   std::int64_t Sample::* bytes, Unit time, Unit memory) {
  Curve curve{.name = fmt::format("{}: {} at most", name, format_bytes(peak_of(samples, bytes)))};
  for (const Sample& sample : samples) {
    curve.x.push_back(sample.seconds / time.size);
    curve.y.push_back(static_cast<double>(sample.*bytes) / memory.size);
  }
  return curve;
}

double largest(const std::vector<Curve>& curves, std::vector<double> Curve::* axis, double least) {
  for (const Curve& curve : curves) least = std::max(least, std::ranges::max(curve.*axis));
  return least;
}

// One of two plots above each other, with its legend over it.
std::string panel(const std::vector<Curve>& curves, std::string_view label, double bottom,
                  double least_top) {
  const double legend = curves.size() > 3 ? 0.06 : 0.04;  // three names make a line
  const gnuplot::Drawing drawing = gnuplot::drawing(curves);
  return fmt::format(
      "{}set bmargin at screen {}\nset tmargin at screen {}\nset key at screen 0.53,{} maxcols 3\n"
      "set ylabel {}\nset yrange [0:{}]\n{}",
      drawing.data, bottom, bottom + 0.37 - legend, bottom + 0.37, gnuplot::quote(label),
      1.08 * largest(curves, &Curve::y, least_top), drawing.command);
}

void draw(const std::filesystem::path& png, const std::string& title, const std::vector<Curve>& cpu,
          const std::vector<Curve>& bytes, Unit time, Unit memory) {
  std::string script = gnuplot::chart(shortened(title, 90), "", "");
  script += fmt::format("set multiplot\nset lmargin at screen 0.1\nset xrange [0:{}]\n",
                        1.01 * largest(cpu, &Curve::x, 0));
  script += panel(cpu, "% of one core", 0.54, 100);
  script += fmt::format("unset label\nset xlabel {}\n", gnuplot::quote(time.name));
  script += panel(bytes, memory.name, 0.1, 1);
  gnuplot::draw(png, {1100, 800}, script + "unset multiplot\n");
}

void require_samples(const std::filesystem::path& png, const std::vector<Sample>& samples) {
  if (samples.empty()) fail("cannot draw {}: there are no samples yet; call stop()", png.string());
}

}  // namespace

void ResourceMonitor::plot(const std::filesystem::path& png, const std::string& title) const {
  const std::vector<Sample> all = samples();
  require_samples(png, all);
  const Unit time = time_unit(all.back().seconds);
  const Unit memory = memory_unit(peak_of(all));
  draw(png, title, {cpu_curve("CPU use", all, time)},
       {memory_curve("resident", all, &Sample::resident_bytes, time, memory),
        memory_curve("without mapped files", all, &Sample::own_bytes, time, memory)},
       time, memory);
}

void RankResources::plot(const std::filesystem::path& png, const std::string& title) const {
  for (const std::vector<Sample>& each : samples_) require_samples(png, each);
  const Unit time = time_unit(samples_[0].back().seconds);
  const Unit memory = memory_unit(peak_of(samples_[0]));
  std::vector<Curve> cpu;
  std::vector<Curve> bytes;
  const auto add = [&](std::size_t rank) {
    const std::string name = fmt::format("rank {}", rank);
    cpu.push_back(cpu_curve(name, samples_[rank], time));
    bytes.push_back(memory_curve(name, samples_[rank], &Sample::resident_bytes, time, memory));
  };
  // When the colours run out, the other ranks are a grey background.
  const std::size_t named = std::min(samples_.size(), gnuplot::palette.size());
  for (std::size_t rank = named; rank < samples_.size(); ++rank) {
    add(rank);
    cpu.back().name = bytes.back().name = "";
    cpu.back().faint = bytes.back().faint = true;
  }
  for (std::size_t rank = 0; rank < named; ++rank) add(rank);
  draw(png, title, cpu, bytes, time, memory);
}

}  // namespace reel
