#include "reel/kernels/detail/walk.h"

#include "reel/core/layout.h"

namespace reel::kernels {

Walk plan_walk(const Tensor& out, std::span<const Tensor> in) {
  const int operands = 1 + static_cast<int>(in.size());
  const auto stride = [&](int operand, int dim) {
    return (operand == 0 ? out : in[operand - 1]).strides()[dim];
  };

  Walk walk;
  walk.count = out.numel();
  const Dims order = memory_order(out);
  for (int i = order.size() - 1; i >= 0; --i) {
    const int dim = static_cast<int>(order[i]);
    const std::int64_t size = out.shape()[dim];
    if (size == 1) continue;

    const int last = walk.rank - 1;
    bool continues_last = last >= 0;
    for (int operand = 0; continues_last && operand < operands; ++operand) {
      continues_last = stride(operand, dim) == walk.strides[operand][last] * walk.sizes[last];
    }
    if (continues_last) {
      walk.sizes[last] *= size;
      continue;
    }
    for (int operand = 0; operand < operands; ++operand) {
      walk.strides[operand][walk.rank] = stride(operand, dim);
    }
    walk.sizes[walk.rank++] = size;
  }

  if (walk.rank == 0) {
    walk.sizes[walk.rank++] = 1;
    for (auto& strides : walk.strides) strides[0] = 1;
  }
  return walk;
}

}  // namespace reel::kernels
