// A kernel's benchmark, for reel-bench:
//
//     register_benchmark("mish", [](Bench& bench) {
//       const Tensor x = bench.random({1 << 20});
//       bench.measure({.flops = 30.0 * x.numel(), .bytes = 8.0 * x.numel()}, [&] { mish(x); });
//     });
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

/// What one call must do at the least. Zero leaves it out.
struct Work {
  double flops = 0;
  /// Read and written.
  double bytes = 0;
};

/// What a benchmark is given. Only what it passes to measure() is timed.
class Bench {
 public:
  explicit Bench(Device device) : device_(device) {}
  virtual ~Bench() = default;

  Device device() const { return device_; }
  /// Standard normal float32 numbers on that device. `order` is as for Scope::parameter.
  Tensor random(const Shape& shape, const Dims& order = {}) const;
  /// Times `call`, with the device's share of it, over many calls. Call it once.
  virtual void measure(Work work, const std::function<void()>& call) = 0;

 private:
  Device device_;
};

/// Sets up its operands, and measures.
struct Benchmark {
  /// A family and its sizes, as in "conv/channels:64". Plots colour by the part before the slash.
  std::string name;
  std::function<void(Bench&)> run;
};

/// A name that is taken is an error.
void register_benchmark(const std::string& name, std::function<void(Bench&)> run);
std::vector<Benchmark> registered_benchmarks();

}  // namespace reel
