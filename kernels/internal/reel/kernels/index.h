// Picking elements by number along the middle dimension of contiguous tensors. `index` is int64
// and contiguous: [outer, picks, inner], or [picks] to pick whole rows of `inner` elements.
#pragma once

#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out[o, j, i] = in[o, index[o, j, i], i], in any dtype. An index outside `in` is a Fault.
struct Gather {
  Tensor out;  // [outer, picks, inner]
  Tensor in;   // [outer, count, inner]
  Tensor index;
};
void run(const Cpu&, const Gather&);
void run(const Cuda&, const Gather&);

/// out[o, index[o, j, i], i] += in[o, j, i], in the order of j: one thread owns each element of
/// `out`, so there are no atomics. An index outside `out` adds nothing.
struct ScatterAdd {
  Tensor out;  // [outer, count, inner]
  Tensor in;   // [outer, picks, inner]
  Tensor index;
};
void run(const Cpu&, const ScatterAdd&);
void run(const Cuda&, const ScatterAdd&);

/// A tensor that is dense in `order`, seen as [outer, size(dim), inner].
Tensor around(const Tensor& tensor, int dim, const Dims& order);

/// The slices along `dim` (from 0) that `index`, int64 [picks], names. Keeps the memory order.
Tensor take_slices(const Tensor& tensor, int dim, const Tensor& index);

}  // namespace reel::kernels
