// Transformed cells as the operands of a product at each point. Pairs are rounded after the
// transform, from a buffer in the first-level cache.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/conv/winograd_transforms.h"
#include "cpu/gemm/bf16_instructions.h"

namespace reel::kernels::cpu {

template <class P>
class WinogradOperands {
  using T = Scalar<P>;
  using ToPoints = WinogradTransforms<T>::ToPoints;

 public:
  /// For a product whose depth is the channels.
  void along(ToPoints transform, const Cells<const T>& cells, std::int64_t channels,
             Points<P> points) const {
    if constexpr (is_rounded<P>) {
      alignas(64) T buffer[winograd_points * chunk];
      for (std::int64_t first = 0; first < channels; first += chunk) {
        const std::int64_t count = std::min(chunk, channels - first);
        transform(cells.from_channel(first), count, {buffer, chunk});
        instructions_.round_along({buffer, winograd_points, count, chunk}, points.data,
                                  points.stride, first);
      }
    } else {
      transform(cells, channels, points);
    }
  }

  /// For one step of a product whose depth is such squares of cells: there are `terms` of them,
  /// from 1 to step_terms.
  void across(ToPoints transform, const Cells<const T>* squares, std::int64_t terms,
              std::int64_t channels, Points<P> points) const {
    if constexpr (is_rounded<P>) {
      alignas(64) T buffer[winograd_points * 2 * chunk];
      if (terms == 1) std::ranges::fill(buffer, T(0));
      for (std::int64_t first = 0; first < channels; first += chunk) {
        const std::int64_t count = std::min(chunk, channels - first);
        for (std::int64_t term = 0; term < terms; ++term) {
          transform(squares[term].from_channel(first), count, {buffer + term * chunk, 2 * chunk});
        }
        instructions_.round_across({buffer, 2 * winograd_points, round_up(count, lanes_), chunk},
                                   points.data + first, points.stride);
      }
    } else {
      transform(*squares, channels, points);
    }
  }

 private:
  static constexpr std::int64_t chunk = 64;

  Bf16Instructions instructions_ = is_rounded<P> ? Bf16Instructions::get() : Bf16Instructions();
  std::int64_t lanes_ = Panels<T>::get().lanes;
};

}  // namespace reel::kernels::cpu
