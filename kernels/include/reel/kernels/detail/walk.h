#pragma once

#include <cstdint>
#include <span>

#include "reel/core/host_device.h"
#include "reel/core/tensor.h"

namespace reel::kernels {

/// Visits tensors of one shape together, in the memory order of the first. Dimensions that lie
/// evenly in all of them are merged, so dense tensors of one layout become a single run.
/// Dimension 0 is the fastest here, and there is always at least one.
struct Walk {
  static constexpr int max_operands = 4;

  int rank = 0;
  std::int64_t count = 0;
  std::int64_t sizes[Shape::max_rank] = {};
  std::int64_t strides[max_operands][Shape::max_rank] = {};

  /// Whether each of the first operands is contiguous, and in the order of the others.
  bool is_one_run(int operands) const {
    for (int i = 0; i < operands; ++i) {
      if (strides[i][0] != 1) return false;
    }
    return rank == 1;
  }

  /// Where element number `index` of the walk lies in each of the first N operands.
  template <int N>
  REEL_HOST_DEVICE void locate(std::int64_t index, std::int64_t (&offsets)[N]) const {
    for (int i = 0; i < N; ++i) offsets[i] = 0;
    for (int d = 0; d < rank; ++d) {
      const std::int64_t rest = d + 1 < rank ? index / sizes[d] : 0;
      for (int i = 0; i < N; ++i) offsets[i] += (index - rest * sizes[d]) * strides[i][d];
      index = rest;
    }
  }
};

Walk plan_walk(const Tensor& out, std::span<const Tensor> in = {});

}  // namespace reel::kernels
