#pragma once

#include <functional>

#include "reel/autograd/tape.h"

namespace reel {

/// For an op that reads few of its input's elements, so that many such ops cost no more than what
/// they read. `add` adds to the gradient so far, which is dense in `order`.
void add_sparsely(const Gradient& gradient, const Dims& order,
                  const std::function<void(const Tensor& sum)>& add);

}  // namespace reel
