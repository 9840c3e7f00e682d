// Computations that allocate their result and launch kernels. No gradients, and no checks of
// devices or dtypes: ops have made them.
#pragma once

#include "reel/kernels/elementwise.h"
#include "reel/kernels/map.h"

namespace reel::kernels {

/// Like map(), into a tensor that exists.
template <class Formula, class... Inputs>
void map_into(const Tensor& out, Formula formula, const Inputs&... in) {
  launch(out.device(), Map<Formula, sizeof...(Inputs)>{formula, out, {in.expand(out.shape())...}});
}

/// The tensor itself if it is dense in that memory order, else a copy that is.
Tensor in_order(const Tensor& tensor, const Dims& order);

/// Undoes broadcasting from `shape`: scale * (the sum over the dimensions that it stretched).
Tensor sum_to(const Tensor& tensor, const Shape& shape, double scale = 1);
/// The L2 norm over the same dimensions; `shape` has the tensor's rank.
Tensor norm_to(const Tensor& tensor, const Shape& shape);

}  // namespace reel::kernels
