#include "reel/bench/bench.h"

#include "reel/io/atomic_file.h"

#include "support/errors.h"
#include "support/temp_folder.h"

namespace reel::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

const BenchOptions quick{.flags = {"--benchmark_min_time=0.001", "--benchmark_repetitions=3"}};

// Takes what a benchmark states, and calls it once.
class Stated final : public Bench {
 public:
  explicit Stated(const Benchmark& benchmark) : Bench(Device::cpu()) { benchmark.run(*this); }
  void measure(Work stated, const std::function<void()>& call) override {
    work = stated;
    call();
  }
  Work work;
};

TEST(Bench, ARunOfVersionOneOpens) {
  const BenchRun run = load_bench_run(REEL_SAMPLES "/bench-v1.json");
  EXPECT_NEAR(run.limits.flops, 502.9e9, 0.1e9);
  ASSERT_EQ(run.results.size(), 2);
  EXPECT_EQ(run.results[0].name, "relu on [64, 64]/forward");
  EXPECT_EQ(run.results[0].seconds.size(), 5);
  EXPECT_NEAR(run.results[0].work.bytes, 2 * 4 * 64 * 64, 1);
}

TEST(Bench, AShareIsOfTheLimitThatBinds) {
  const MachineLimits limits{.flops = 100e9, .bytes = 10e9};
  const BenchResult gemm{"gemm", {.flops = 1e9, .bytes = 1e6}, {0.03, 0.01, 0.02}};
  EXPECT_DOUBLE_EQ(gemm.share_of(limits), 0.5);
  EXPECT_DOUBLE_EQ(gemm.noise().value_or(0), 0.5);
  const BenchResult copy{"copy", {.flops = 1e6, .bytes = 1e8}, {0.04}};
  EXPECT_DOUBLE_EQ(copy.share_of(limits), 0.25);
  EXPECT_FALSE(copy.noise());

  const std::string table = to_string(BenchRun{"cpu", limits, {gemm, copy}});
  EXPECT_THAT(table, ContainsRegex("gemm +20 ms +±50.0% +50.0 +0.1 +50% +ceiling"));
  EXPECT_THAT(table, ContainsRegex("copy +40 ms +0.0 +2.5 +25% +bandwidth"));
}

TEST(Bench, AChangeMustStandOutFromTheNoise) {
  const BenchRun before{.results = {{"steady", {}, {1.00, 1.01, 0.99}},
                                    {"noisy", {}, {1.0, 1.3, 0.7}},
                                    {"once", {}, {1}},
                                    {"gone", {}, {1}}}};
  const BenchRun after{.results = {{"steady", {}, {0.90, 0.91, 0.89}},
                                   {"noisy", {}, {1.4, 1.41, 1.42}},
                                   {"once", {}, {2}}}};
  const std::string table = to_string(compare(before, after));
  EXPECT_THAT(table, ContainsRegex("steady .*-10.0% +±1.5% +faster\n"));
  EXPECT_THAT(table, ContainsRegex("noisy .*\\+41.0% +±30.0% +within noise\n"));
  EXPECT_THAT(table, ContainsRegex("once .*too few repetitions\n$"));
  EXPECT_THAT([&] { compare(before, {}); }, fails_with("no benchmark in common"));
}

TEST(Bench, ALayerStatesItsWork) {
  const auto benchmarks =
      layer_benchmarks("conv(6, groups=2) relu flatten linear(5)", {3, 4, 5, 5});
  const double flops = 2.0 * 3 * (6 * 3 * 3 * 2 * 9 + 54 * 5);
  const double bytes = 4.0 * (300 + 6 * 19 + 5 * 55 + 15);
  EXPECT_EQ(Stated(benchmarks.at(0)).work.flops, flops);
  EXPECT_EQ(Stated(benchmarks.at(0)).work.bytes, bytes);
  EXPECT_EQ(Stated(benchmarks.at(1)).work.flops, 3 * flops);
  EXPECT_EQ(Stated(layer_benchmarks("embedding(9, 4)", {2, 3}).at(1)).work.flops, 0);
}

TEST(Bench, ARunIsSavedAndReadAgain) {
  const auto idle = [](Bench& bench) { bench.measure({.flops = 6, .bytes = 8}, [] {}); };
  const BenchRun run = run_benchmarks({{"b \"quoted\"", idle}, {"a", idle}}, quick);
  const TempFolder folder;
  write_file(folder / "bench.json", run.json);
  const BenchRun read = load_bench_run(folder.path());
  ASSERT_EQ(read.results.size(), 2);
  EXPECT_EQ(read.results[0].name, "b \"quoted\"");
  EXPECT_EQ(read.results[1].seconds.size(), 3);
  EXPECT_NEAR(read.results[1].work.flops, 6, 1e-6);
  EXPECT_EQ(read.limits.flops, run.limits.flops);
  EXPECT_THAT(read.device, HasSubstr("cpu"));
  plot_roofline(folder / "roofline.png", read);
  EXPECT_TRUE(folder.read("roofline.png").starts_with("\x89PNG"));

  std::string newer = run.json;
  newer.replace(newer.find(R"(version": "1")"), 13, R"(version": "2")");
  write_file(folder / "newer.json", newer);
  EXPECT_THAT([&] { load_bench_run(folder / "newer.json"); }, fails_with("newer than this reel's"));
  write_file(folder / "cut.json", run.json.substr(0, 200));
  EXPECT_THAT([&] { load_bench_run(folder / "cut.json"); }, fails_with("cut.json is neither"));
}

TEST(Bench, MistakesAreNamed) {
  const auto running = [](const std::function<void(Bench&)>& run) {
    return [run] { run_benchmarks({{"mine", run}}, quick); };
  };
  EXPECT_THAT(running([](Bench&) {}), fails_with("mine: it never calls measure()"));
  register_built_in_benchmarks();
  EXPECT_THAT([] { register_benchmark("fma_ceiling", {}); }, fails_with("registered twice"));
}

}  // namespace
}  // namespace reel::testing
