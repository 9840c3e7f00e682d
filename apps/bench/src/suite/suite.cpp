#include "suite/suite.h"

#include <mutex>

#include "reel/bench/bench.h"

namespace reel {

void register_built_in_benchmarks() {
  static std::once_flag once;
  std::call_once(once, [] {
    register_benchmark("fma_ceiling", bench::fma_ceiling);
    register_benchmark("memory_bandwidth", bench::memory_bandwidth);
    bench::register_linalg();
    bench::register_products();
    bench::register_streams();
  });
}

}  // namespace reel
