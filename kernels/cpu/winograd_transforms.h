// The transforms of Winograd's F(4x4, 3x3), over a run of channels.
//
// On one side is a square of cells (pixels or filter taps), each the address of its channel 0, in
// row-major order; a null cell lies outside the image. On the other are 36 points, `point_stride`
// apart, each starting with channel `first`, aligned and with room for whole vectors.
#pragma once

#include <array>
#include <cstdint>

namespace reel::kernels::cpu {

constexpr std::int64_t winograd_points = 36;

template <class T>
using Cells = std::array<T*, winograd_points>;

/// For the best instruction set at hand.
template <class T>
struct WinogradTransforms {
  using ToPoints = void (*)(const Cells<const T>& cells, std::int64_t first, std::int64_t count,
                            T* points, std::int64_t point_stride);
  using ToCells = void (*)(const T* points, std::int64_t point_stride, const Cells<T>& cells,
                           std::int64_t first, std::int64_t count, bool accumulate);
  static WinogradTransforms get();

  ToPoints input;           // B' d B, from 6 x 6
  ToPoints filter;          // G g G', from 3 x 3
  ToCells output;           // A' m A, to 4 x 4
  ToPoints output_adjoint;  // A y A', from 4 x 4
  ToCells filter_adjoint;   // G' u G, to 3 x 3
};

}  // namespace reel::kernels::cpu
