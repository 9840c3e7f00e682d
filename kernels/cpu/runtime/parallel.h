// Cutting work into tasks.
#pragma once

#include "reel/kernels/cpu.h"

namespace reel::kernels::cpu {

/// The workers that parallel_for may use.
constexpr std::int64_t workers_for(int threads, std::int64_t tasks) {
  return std::min<std::int64_t>(threads, tasks);
}

/// The size of the fewest, evenest blocks that cover `count`: a multiple of `unit`, and at most
/// `most` rounded up to one.
constexpr std::int64_t even_block(std::int64_t count, std::int64_t most, std::int64_t unit = 1) {
  if (count <= most) return round_up(std::max<std::int64_t>(count, 1), unit);
  return round_up(ceil_div(count, ceil_div(count, most)), unit);
}

/// For a team's helper: from now on, the calling thread runs each parallel_for by itself.
void stay_serial();

}  // namespace reel::kernels::cpu
