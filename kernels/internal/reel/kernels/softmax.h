// Kernels over the rows of contiguous [rows, classes] matrices.
#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

struct Softmax {
  Tensor y, x;
  bool logarithm;  // log_softmax
};
void run(const Cpu&, const Softmax&);
void run(const Cuda&, const Softmax&);

/// dx = y * (dy - sum(dy * y)), or for the logarithm dy - exp(y) * sum(dy)
struct SoftmaxGradient {
  Tensor dx, dy, y;
  bool logarithm;
};
void run(const Cpu&, const SoftmaxGradient&);
void run(const Cuda&, const SoftmaxGradient&);

}  // namespace reel::kernels
