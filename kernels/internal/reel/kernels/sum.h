#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out = scale * (the sum over the middle dimension). Long sums are carried in float64.
struct Sum {
  Tensor out;  // outer * inner elements, dense
  Tensor in;   // [outer, count, inner], contiguous
  double scale = 1;
  bool accumulate = false;
};
void run(const Cpu&, const Sum&);
void run(const Cuda&, const Sum&);
std::int64_t workspace_bytes(const Cpu&, const Sum&);
std::int64_t workspace_bytes(const Cuda&, const Sum&);

}  // namespace reel::kernels
