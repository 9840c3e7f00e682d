// Kernels that make each output element from one element of each input.
#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// One shape; any strides and any two dtypes.
struct Copy {
  Tensor to, from;
};
void run(const Cpu&, const Copy&);
void run(const Cuda&, const Copy&);

/// Any strides and any dtype.
struct Fill {
  Tensor to;
  double value;
};
void run(const Cpu&, const Fill&);
void run(const Cuda&, const Fill&);

/// out[r, j] = in[r, index[j]], or `fill` where index[j] is outside the columns. All contiguous.
struct GatherColumns {
  Tensor out;    // [rows, m]
  Tensor in;     // [rows, n]
  Tensor index;  // [m], int32
  double fill;
};
void run(const Cpu&, const GatherColumns&);
void run(const Cuda&, const GatherColumns&);

}  // namespace reel::kernels
