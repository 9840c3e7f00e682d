// Google Benchmark selects, repeats and times; reel supplies the device and the limits.
#include <algorithm>
#include <set>
#include <sstream>

#include <benchmark/benchmark.h>

#include "reel/bench/bench.h"
#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/kernels/simd.h"

#include "saved_run.h"

namespace reel {
namespace bench {
namespace {

class TimedBench final : public Bench {
 public:
  TimedBench(Device device, benchmark::State& state) : Bench(device), state_(state) {}

  void measure(Work work, const std::function<void()>& call) override {
    if (std::exchange(has_measured_, true)) fail("it calls measure() twice; register one for each");
    if (!(work.flops >= 0) || !(work.bytes >= 0)) fail("its FLOP and bytes must not be negative");
    Context& context = Context::current();
    call();  // fills the pool
    context.wait(device());

    // A GPU is waited for once a batch, so that the wait is not what gets measured.
    const int batch = device().is_cuda() ? 50 : 1;
    while (state_.KeepRunningBatch(batch)) {
      for (int i = 0; i < batch; ++i) call();
      context.wait(device());
    }
    constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
    if (work.flops > 0) state_.counters["FLOP"] = {work.flops, rate};
    if (work.bytes > 0) state_.counters["bytes"] = {work.bytes, rate};
  }

  bool has_measured() const { return has_measured_; }

 private:
  benchmark::State& state_;
  bool has_measured_ = false;
};

// Keeps the JSON, and lets Google Benchmark print as its flags say. Its report starts only if
// something is to be run, and so only then are the limits measured.
class Reporter final : public benchmark::JSONReporter {
 public:
  Reporter(const BenchOptions& options, std::string simd)
      : device_(options.device),
        simd_(std::move(simd)),
        display_(options.prints ? benchmark::CreateDefaultDisplayReporter() : nullptr) {
    SetErrorStream(&errors_);
  }

  bool ReportContext(const Context& context) override {
    const MachineLimits limits = measure_limits(device_);
    if (auto* earlier = benchmark::internal::GetGlobalContext()) earlier->clear();
    benchmark::AddCustomContext(version_key, std::to_string(format_version));
    benchmark::AddCustomContext(ceiling_key, fmt::format("{}", limits.flops));
    benchmark::AddCustomContext(bandwidth_key, fmt::format("{}", limits.bytes));
    benchmark::AddCustomContext("device", describe(device_));
    if (device_.is_cpu()) benchmark::AddCustomContext("simd", simd_);
    SetOutputStream(&json_);
    return JSONReporter::ReportContext(context) &&
           (display_ == nullptr || display_->ReportContext(context));
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    // The coefficient of variation of a missing counter is NaN, which JSON lacks.
    if (runs.front().run_type == Run::RT_Iteration) JSONReporter::ReportRuns(runs);
    if (display_ != nullptr) display_->ReportRuns(runs);
  }

  void Finalize() override {
    JSONReporter::Finalize();
    if (display_ != nullptr) display_->Finalize();
  }

  std::string json() const { return json_.str(); }
  std::string errors() const { return errors_.str(); }

 private:
  Device device_;
  std::string simd_;
  benchmark::BenchmarkReporter* display_;  // Google Benchmark's to keep
  std::ostringstream json_, errors_;
};

void set_flags(std::vector<std::string> flags) {
  static std::string program = "reel-bench";  // Google Benchmark keeps the pointer
  std::vector<char*> words{program.data()};
  for (std::string& flag : flags) words.push_back(flag.data());
  int count = static_cast<int>(words.size());
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&count, words.data());
  if (count > 1) fail("Google Benchmark does not take {}; its flags are --name=value", words[1]);
}

}  // namespace
}  // namespace bench

BenchRun run_benchmarks(const std::vector<Benchmark>& benchmarks, const BenchOptions& options) {
  bench::set_flags(options.flags);
  const std::string simd = options.simd.empty() ? kernels::simd_targets().front() : options.simd;
  kernels::use_simd_target(simd);

  benchmark::ClearRegisteredBenchmarks();
  std::set<std::string> started;
  for (const Benchmark& each : benchmarks) {
    const auto run = [&](benchmark::State& state) {
      if (started.insert(each.name).second && options.on_start) options.on_start(each.name);
      try {
        bench::TimedBench bench(options.device, state);
        each.run(bench);
        if (!bench.has_measured()) fail("it never calls measure()");
      } catch (const Error& error) {
        fail("{}: {}", each.name, error.what());
      }
    };
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it
    benchmark::RegisterBenchmark(each.name.c_str(), run)->UseRealTime();
  }
  bench::Reporter reporter(options, simd);
  if (benchmark::RunSpecifiedBenchmarks(&reporter) == 0) {
    const std::string errors = reporter.errors();
    fail("{}; see --benchmark_list_tests, and pass the --plugin that has yours",
         errors.substr(0, errors.find('\n')));
  }
  const std::string json = reporter.json();
  return json.empty() ? BenchRun() : bench::parse_run(json, "Google Benchmark's report");
}

}  // namespace reel
