// Computations that allocate their result and launch kernels. No gradients, and no checks of
// devices or dtypes: ops have made them.
#pragma once

#include <span>

#include "reel/kernels/elementwise.h"

namespace reel::kernels {

/// An empty result for an elementwise op, in the memory order of its first full-sized input.
Tensor empty_result(std::span<const Tensor> in);

template <class Formula, class... Inputs>
void map_into(const Tensor& out, Formula formula, const Inputs&... in) {
  launch(out.device(), Map<Formula>{formula, out, {in.expand(out.shape())...}});
}

/// formula(in...), with broadcasting.
template <class Formula, class... Inputs>
Tensor map(Formula formula, const Inputs&... in) {
  Tensor out = empty_result(std::array{in...});
  map_into(out, formula, in...);
  return out;
}

/// The tensor itself if it is dense in that memory order, else a copy that is.
Tensor in_order(const Tensor& tensor, const Dims& order);

/// Undoes broadcasting from `shape`: scale * (the sum over the dimensions that it stretched).
Tensor sum_to(const Tensor& tensor, const Shape& shape, double scale = 1);

}  // namespace reel::kernels
