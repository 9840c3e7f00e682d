// All CPU kernels run through these. Which thread takes a task is left to chance, so a task's
// result must not depend on it. Denormals are flushed to zero meanwhile, on every thread alike.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/core/integers.h"

#include "cpu/function_ref.h"

namespace reel::kernels::cpu {

/// Elements of light work that are worth waking another thread for.
constexpr std::int64_t task_elements = 1 << 14;

constexpr std::int64_t workers_for(int threads, std::int64_t tasks) {
  return std::min<std::int64_t>(threads, tasks);
}

/// Calls `body(task, worker)` for each task, with `worker` below workers_for(). It must not throw.
void parallel_for(int threads, std::int64_t tasks, FunctionRef<void(std::int64_t, int)> body);

/// Calls `body(begin, end)` on ranges of `count` items of `cost` elements each. The ranges do not
/// depend on the number of threads.
template <class Body>
void parallel_ranges(int threads, std::int64_t count, std::int64_t cost, const Body& body) {
  const std::int64_t grain = ceil_div(task_elements, std::max<std::int64_t>(cost, 1));
  parallel_for(threads, ceil_div(count, grain), [&](std::int64_t task, int) {
    body(task * grain, std::min(count, (task + 1) * grain));
  });
}

/// The size of the fewest, evenest blocks that cover `count`: a multiple of `unit`, and at most
/// `most` rounded up to one.
constexpr std::int64_t even_block(std::int64_t count, std::int64_t most, std::int64_t unit = 1) {
  return count == 0 ? unit : round_up(ceil_div(count, ceil_div(count, most)), unit);
}

}  // namespace reel::kernels::cpu
