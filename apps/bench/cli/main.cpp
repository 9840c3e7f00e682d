#include <algorithm>
#include <functional>

#include <nlohmann/json.hpp>

#include "reel/bench/bench.h"
#include "reel/core/fail.h"
#include "reel/io/atomic_file.h"
#include "reel/io/text.h"

#include "common/command_line.h"

namespace reel::apps {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* run_name = "bench.json";
constexpr const char* plot_name = "roofline.png";

Run::JsonText text_of(const Json& value) {
  return {value.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

void report(Run& run, const BenchRun& timed) {
  Json rows = Json::array();
  for (const BenchResult& result : timed.results) {
    rows.push_back({{"name", result.name},
                    {"seconds", result.median()},
                    {"noise", or_null(result.noise())},
                    {"flops", result.work.flops},
                    {"bytes", result.work.bytes},
                    {"share", result.share_of(timed.limits)},
                    {"bound", result.is_memory_bound(timed.limits) ? "bandwidth" : "ceiling"}});
  }
  run.show(to_string(timed));
  run.report("benchmarks", text_of(rows));
  run.report("ceiling_flops", text_of(timed.limits.flops));
  run.report("bandwidth_bytes", text_of(timed.limits.bytes));
  run.report("device", timed.device);
}

void report_changes(Run& run, const BenchRun& before, const BenchRun& after) {
  const std::vector<BenchChange> changes = compare(before, after);
  Json rows = Json::array();
  for (const BenchChange& change : changes) {
    rows.push_back({{"name", change.name},
                    {"before", change.before},
                    {"after", change.after},
                    {"noise", or_null(change.noise)},
                    {"significant", change.is_significant}});
  }
  // They tell how much of a change is the machine's.
  for (const auto& [when, timed] : {std::pair{"before", &before}, {"after ", &after}}) {
    run.show(fmt::format("{}  {}: {:.1f} GFLOP/s, {:.1f} GB/s", when, timed->device,
                         timed->limits.flops / 1e9, timed->limits.bytes / 1e9));
  }
  run.show('\n' + to_string(changes));
  run.report("changes", text_of(rows));
  run.report("unmatched",
             std::ssize(before.results) + std::ssize(after.results) - 2 * std::ssize(changes));
}

struct Timing {
  std::vector<std::string> google_flags;
  std::optional<std::string> filter, layer, simd;
  std::optional<Shape> sample;
  std::int64_t batch_size = 64;
  std::optional<std::int64_t> repetitions;
  std::optional<double> min_time;
  std::vector<fs::path> saved;
  bool lists = false;

  Command command() {
    using namespace formats;
    return {
        .name = "reel-bench",
        .help =
            "Times kernels, and shows each as a share of what the machine can do.\n"
            "It also takes Google Benchmark's flags, such as --benchmark_format=json.",
        .examples = {"reel-bench --filter 'conv.*forward' --out before",
                     "reel-bench --layer 'conv(64, padding=1) relu' --input-shape 64,28,28",
                     "reel-bench --plugin build/libmyrms.so --filter myrms",
                     "reel-bench --compare before after"},
        .flags = {flag("filter", filter, text("REGEX"), "Only the benchmarks with such a name"),
                  toggle("list", lists, "Name the benchmarks, and run none"),
                  flag("layer", layer, text("LAYER"),
                       "Time this description, forward and with backward, and no others"),
                  flag("input-shape", sample, shape(), "Of a sample for --layer"),
                  flag("batch-size", batch_size, integer(1, 1 << 30), "For --layer"),
                  flag("repetitions", repetitions, integer(1, 1000),
                       "Of each benchmark, in random order, which tell the noise [default: 5]"),
                  flag("min-time", min_time, duration(), "Of a repetition [default: 0.1s]"),
                  flag("simd", simd, text("TARGET"), "Such as AVX2 [default: the widest]"),
                  list("compare", saved, path("RUN"), "Compare two saved runs, and time nothing")},
        .run = std::ref(*this),
        .device = "cpu"};
  }

  bool has_google_flag(std::string_view start) const {
    return std::ranges::any_of(google_flags,
                               [&](const std::string& flag) { return flag.starts_with(start); });
  }

  std::vector<Benchmark> benchmarks() const {
    if (layer.has_value() != sample.has_value()) fail("--layer and --input-shape need each other");
    if (layer && sample) {
      Shape batch = *sample;
      batch.insert(0, batch_size);
      return layer_benchmarks(*layer, batch);
    }
    return registered_benchmarks();
  }

  // Google Benchmark's own report comes with its own defaults. Of a repeated flag, the last counts.
  std::vector<std::string> flags_for(bool prints) const {
    std::vector<std::string> flags{
        "--benchmark_enable_random_interleaving=" + std::string(prints ? "false" : "true"),
        fmt::format("--benchmark_repetitions={}", repetitions.value_or(prints ? 1 : 5)),
        fmt::format("--benchmark_min_time={}", min_time.value_or(prints ? 0.5 : 0.1)),
        "--benchmark_filter=" + filter.value_or("all"),
        fmt::format("--benchmark_list_tests={}", lists)};
    flags.insert(flags.end(), google_flags.begin(), google_flags.end());
    return flags;
  }

  void operator()(Run& run) const {
    if (!saved.empty()) {
      if (saved.size() != 2) fail("--compare takes two runs, got {}", saved.size());
      report_changes(run, load_bench_run(saved[0]), load_bench_run(saved[1]));
      return;
    }
    const bool only_lists = lists || has_google_flag("--benchmark_list_tests");
    const bool prints = only_lists || has_google_flag("--benchmark_format");
    const bool saves = !only_lists && (!prints || !run.common().out.empty());
    const std::vector<Benchmark> all = benchmarks();
    const auto on_start = [&](const std::string& name) {
      if (saves && run.folder().empty()) run.open_folder({run_name, plot_name});
      if (!prints) run.say("timing " + printable(name));
    };
    const BenchRun timed = run_benchmarks(
        all, {run.choose_device(), simd.value_or(""), flags_for(prints), prints, on_start});
    if (saves) {
      write_file(run.folder() / run_name, timed.json);
      run.draw(plot_name, [&](const fs::path& png) { plot_roofline(png, timed); });
    }
    if (!prints) report(run, timed);
  }
};

}  // namespace
}  // namespace reel::apps

int main(int argc, char** argv) {
  reel::apps::Timing timing;
  const auto is_googles = [](std::string_view word) {
    return word.starts_with("--benchmark_") || word.starts_with("--v=");
  };
  std::copy_if(argv + 1, argv + argc, std::back_inserter(timing.google_flags), is_googles);
  char** const end = std::remove_if(argv + 1, argv + argc, is_googles);
  reel::register_built_in_benchmarks();
  return run_program(timing.command(), static_cast<int>(end - argv), argv);
}
