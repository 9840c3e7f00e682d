// What the times say: against the machine's limits, and against another run.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "reel/bench/bench.h"
#include "reel/core/fail.h"

namespace reel {

double BenchResult::median() const {
  if (seconds.empty()) fail("the benchmark {} has no times", name);
  std::vector<double> sorted = seconds;
  std::ranges::sort(sorted);
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

std::optional<double> BenchResult::noise() const {
  const auto count = double(seconds.size());
  if (count < 3) return {};
  const double mean = std::reduce(seconds.begin(), seconds.end()) / count;
  double squares = 0;
  for (const double time : seconds) squares += (time - mean) * (time - mean);
  return std::sqrt(squares / (count - 1)) / median();
}

double BenchResult::share_of(MachineLimits limits) const {
  return std::max(work.flops / limits.flops, work.bytes / limits.bytes) / median();
}

bool BenchResult::is_memory_bound(MachineLimits limits) const {
  return work.bytes / limits.bytes > work.flops / limits.flops;
}

std::vector<BenchChange> compare(const BenchRun& before, const BenchRun& after) {
  std::map<std::string_view, const BenchResult*> earlier;
  for (const BenchResult& result : before.results) earlier[result.name] = &result;
  std::vector<BenchChange> changes;
  for (const BenchResult& now : after.results) {
    if (!earlier.contains(now.name)) continue;
    const BenchResult& then = *earlier.at(now.name);
    BenchChange& change = changes.emplace_back(BenchChange{now.name, then.median(), now.median()});
    const std::optional<double> noise_then = then.noise();
    const std::optional<double> noise_now = now.noise();
    if (!noise_then || !noise_now) continue;
    change.noise = std::hypot(*noise_then, *noise_now);
    const auto [fastest_then, slowest_then] = std::ranges::minmax(then.seconds);
    const auto [fastest_now, slowest_now] = std::ranges::minmax(now.seconds);
    change.is_significant = (slowest_now < fastest_then || slowest_then < fastest_now) &&
                            std::abs(std::log(change.after / change.before)) > 2 * *change.noise;
  }
  if (changes.empty()) fail("the two runs have no benchmark in common");
  return changes;
}

}  // namespace reel
