#include "reel/kernels/index.h"

#include "reel/core/layout.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/tensors.h"

namespace reel::kernels {

Tensor around(const Tensor& tensor, int dim, const Dims& order) {
  Shape sizes{1, tensor.size(dim), 1};
  int side = 0;
  for (const std::int64_t other : order) {
    if (other == dim) {
      side = 2;
    } else {
      sizes[side] *= tensor.shape()[static_cast<int>(other)];
    }
  }
  return tensor.permute(order).view(sizes);
}

Tensor take_slices(const Tensor& tensor, int dim, const Tensor& index) {
  const Dims order = memory_order(tensor);
  Shape shape = tensor.shape();
  shape[dim] = index.numel();
  Tensor out = empty_in_order(shape, order, tensor.options());
  launch(out.device(), Gather{.out = around(out, dim, order),
                              .in = around(in_order(tensor, order), dim, order),
                              .index = contiguous(index)});
  return out;
}

}  // namespace reel::kernels
