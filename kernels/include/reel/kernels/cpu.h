// For writing CPU kernels: threads, and plain loops that the compiler turns into SIMD.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/core/integers.h"
#include "reel/kernels/detail/function_ref.h"

/// Goes before a loop whose iterations do not depend on each other.
#ifdef __clang__
#define REEL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define REEL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace reel::kernels::detail {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
InstructionSet instruction_set();

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::target("avx2,fma")]] void with_avx2(Body body) {
  body();
}

template <class Body>
[[gnu::flatten, gnu::target("avx512f,avx512vl,avx512dq,avx512bw,fma")]] void with_avx512(
    Body body) {
  body();
}
#endif

}  // namespace reel::kernels::detail

namespace reel::kernels::cpu {

/// Elements of light work that are worth waking another thread for.
constexpr std::int64_t task_elements = 1 << 14;

/// Calls `body(task, worker)` for each task, with `worker` below both `threads` and `tasks`. Which
/// worker takes a task is left to chance, so its result must not depend on that. It must not
/// throw. Denormals are flushed to zero meanwhile, on every thread alike.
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

/// Runs `body`, and all that it calls inline, with the widest vectors that the processor has: it
/// is compiled once for each instruction set.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  const detail::InstructionSet set = detail::instruction_set();
  if (set == detail::InstructionSet::avx512) return detail::with_avx512(body);
  if (set == detail::InstructionSet::avx2) return detail::with_avx2(body);
#endif
  body();
}

}  // namespace reel::kernels::cpu
