// Timing benchmarks, and holding them to what the machine can do. Link reel::bench.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reel/nn/benchmark.h"
#include "reel/nn/description.h"

namespace reel {

/// Registers the benchmarks of reel's own kernels, at the first call.
void register_built_in_benchmarks();

/// A described layer on batches of this shape: its forward pass, and that with its backward pass.
/// The FLOP are those of its matrix multiplies and convolutions.
std::vector<Benchmark> layer_benchmarks(const std::string& description, const Shape& batch,
                                        const nn::Vocabulary& words = nn::standard_words());

/// The most that a device does in a second, with the current context's threads and precision.
struct MachineLimits {
  double flops = 0;
  double bytes = 0;  ///< of main memory
};
MachineLimits measure_limits(Device device);

/// One benchmark's times.
struct BenchResult {
  std::string name;
  Work work;
  /// For a call, in each repetition.
  std::vector<double> seconds;

  double median() const;
  /// The standard deviation, as a share of the median. It takes three repetitions.
  std::optional<double> noise() const;
  /// The median's share of the roofline: of the ceiling or of the bandwidth, whichever is the
  /// larger. It passes 1 for data that stays in the caches, or a method that saves FLOP.
  double share_of(MachineLimits limits) const;
  bool is_memory_bound(MachineLimits limits) const;
};

/// What run_benchmarks gives.
struct BenchRun {
  /// For people: "cpu (2 threads), AVX2".
  std::string device;
  MachineLimits limits;
  std::vector<BenchResult> results;
  /// All of it, in Google Benchmark's format: what load_bench_run reads.
  std::string json;
};

/// How benchmarks are run.
struct BenchOptions {
  Device device = {};
  /// Of the CPU kernels, such as "AVX2"; empty for the widest.
  std::string simd = {};
  /// Google Benchmark's, such as "--benchmark_filter=conv". They last for the process.
  std::vector<std::string> flags = {};
  /// Whether Google Benchmark prints its own report, too.
  bool prints = false;
  std::function<void(const std::string& name)> on_start = {};
};

/// Measures the limits, and then the benchmarks that the flags select.
BenchRun run_benchmarks(const std::vector<Benchmark>& benchmarks, const BenchOptions& options = {});

/// From a run's folder, its bench.json, or what --benchmark_out wrote.
BenchRun load_bench_run(const std::filesystem::path& path);

/// A table.
std::string to_string(const BenchRun& run);
/// FLOP a second over FLOP a byte, under the limits. It shows the results that state both.
void plot_roofline(const std::filesystem::path& png, const BenchRun& run);

/// One benchmark in two runs.
struct BenchChange {
  std::string name;
  double before = 0, after = 0;  ///< medians, in seconds
  /// Of their ratio: both runs' noise together.
  std::optional<double> noise;
  /// Whether the runs' times do not overlap, and differ by more than twice the noise.
  bool is_significant = false;
};
/// Of the benchmarks that both runs have; that there are none is an error.
std::vector<BenchChange> compare(const BenchRun& before, const BenchRun& after);
/// A table.
std::string to_string(const std::vector<BenchChange>& changes);

}  // namespace reel
