#include "reel/nn/benchmark.h"

#include "reel/core/registry.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/random_tensors.h"

namespace reel {
namespace {

Registry<std::function<void(Bench&)>>& benchmarks() {
  static Registry<std::function<void(Bench&)>> registry("benchmark", {});
  return registry;
}

}  // namespace

Tensor Bench::random(const Shape& shape, const Dims& order) const {
  const Tensor tensor = normal(shape, 0, 1, RandomStream(0), {.device = device_});
  return order.empty() ? tensor : kernels::in_order(tensor, order);
}

void register_benchmark(const std::string& name, std::function<void(Bench&)> run) {
  benchmarks().add(name, std::move(run));
}

std::vector<Benchmark> registered_benchmarks() {
  std::vector<Benchmark> all;
  for (auto& entry : benchmarks().entries()) all.push_back({entry.name, std::move(entry.value)});
  return all;
}

}  // namespace reel
