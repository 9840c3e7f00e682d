#include "saved_run.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reel/core/parse_number.h"
#include "reel/io/input_file.h"
#include "reel/io/json.h"
#include "reel/io/text.h"

namespace reel {
namespace bench {
namespace {

using nlohmann::json;

double context_number(const json& context, const char* key) {
  const double number = parse_finite<double>(context.value(key, "")).value_or(0);
  if (number <= 0) fail("its context has no {}", key);
  return number;
}

double seconds_of(const json& entry) {
  const std::map<std::string, double> units{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto unit = units.find(entry.at("time_unit"));
  const double time = entry.at("real_time");
  if (unit == units.end() || time <= 0) fail("it has a time that is none");
  return time * unit->second;
}

std::vector<BenchResult> results_from(const json& entries) {
  std::map<std::int64_t, BenchResult> by_place;  // repetitions may be interleaved
  for (const json& entry : entries) {
    if (entry.at("run_type") != "iteration") continue;
    BenchResult& result = by_place[whole_number(entry.at("family_index"))];
    result.name = entry.at("run_name");
    result.name.resize(std::min(result.name.size(), result.name.rfind("/real_time")));
    const double seconds = result.seconds.emplace_back(seconds_of(entry));
    result.work = {entry.value("FLOP", 0.0) * seconds, entry.value("bytes", 0.0) * seconds};
  }
  std::vector<BenchResult> results;
  results.reserve(by_place.size());
  for (auto& [place, result] : by_place) results.push_back(std::move(result));
  return results;
}

}  // namespace

BenchRun parse_run(std::string text, const std::string& what) {
  BenchRun run = read_json(without_bom(text), what, [](const json& all) {
    const json& context = all.at("context");
    expect_version("the benchmark run", std::llround(context_number(context, version_key)),
                   format_version);
    std::string device = context.at("device");
    if (context.contains("simd")) device += ", " + context.value("simd", "");
    return BenchRun{printable(device),
                    {context_number(context, ceiling_key), context_number(context, bandwidth_key)},
                    results_from(all.at("benchmarks"))};
  });
  run.json = std::move(text);
  return run;
}

}  // namespace bench

BenchRun load_bench_run(const std::filesystem::path& path) {
  InputFile file(std::filesystem::is_directory(path) ? path / "bench.json" : path);
  if (file.size() > 64 << 20) fail("{}: a benchmark run has at most 64 MiB", file.name());
  std::string text(file.size(), '\0');
  file.read(std::as_writable_bytes(std::span(text)));
  return bench::parse_run(
      std::move(text),
      fmt::format("{} is neither a bench.json of reel-bench's nor its --benchmark_out",
                  file.name()));
}

}  // namespace reel
