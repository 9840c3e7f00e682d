// Every window holds at least one input, and the dilation is 1.
#pragma once

#include "reel/kernels/launch.h"
#include "reel/kernels/window.h"

namespace reel::kernels {

/// The winner is chosen by math::beats, over the taps in row-major order.
struct MaxPool {
  Window window;
  Tensor y;
  Tensor winners;  // int32, laid out like y: the tap, row * columns.size + column; or undefined
  Tensor x;
  bool masks = false;  // a maximum of zero has the winner -1, and so passes no gradient
};
void run(const Cpu&, const MaxPool&);
void run(const Cuda&, const MaxPool&);

struct MaxPoolGradient {
  Window window;
  Tensor dx, dy, winners;
};
void run(const Cpu&, const MaxPoolGradient&);
void run(const Cuda&, const MaxPoolGradient&);

/// Padding counts as zeros.
struct AvgPool {
  Window window;
  Tensor y, x;
};
void run(const Cpu&, const AvgPool&);
void run(const Cuda&, const AvgPool&);

struct AvgPoolGradient {
  Window window;
  Tensor dx, dy;
};
void run(const Cpu&, const AvgPoolGradient&);
void run(const Cuda&, const AvgPoolGradient&);

}  // namespace reel::kernels
