#pragma once

#include <algorithm>

#include "reel/kernels/detail/walk.h"

#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {

/// Covers a walk with calls of `body(offsets, count)`: elements along its fastest
/// dimension, which start at offsets[operand].
template <int Operands, class Body>
void parallel_runs(int threads, const Walk& walk, const Body& body) {
  parallel_ranges(threads, walk.count, 1, [&](std::int64_t index, std::int64_t end) {
    while (index < end) {
      const std::int64_t count = std::min(end - index, walk.sizes[0] - index % walk.sizes[0]);
      std::int64_t offsets[Operands];
      walk.locate(index, offsets);
      body(offsets, count);
      index += count;
    }
  });
}

}  // namespace reel::kernels::cpu
