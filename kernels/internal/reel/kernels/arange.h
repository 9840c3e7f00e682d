#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out[i] = i
struct Arange {
  Tensor out;  // int64, contiguous
};
void run(const Cpu&, const Arange&);
void run(const Cuda&, const Arange&);

}  // namespace reel::kernels
