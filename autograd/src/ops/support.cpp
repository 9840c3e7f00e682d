#include "support.h"

#include "reel/kernels/functions.h"
#include "reel/kernels/sum.h"

namespace reel {

Tensor before_activation(Activation activation, const Tensor& dy, const Tensor& y) {
  return kernels::visit_activation(activation, [&]<class Function>(Function) {
    if constexpr (std::is_same_v<Function, kernels::Identity>) {
      return dy;
    } else {
      Tensor dz = empty_like(y);
      kernels::map_into(dz, kernels::GradientOf<Function>{}, dy, y);
      return dz;
    }
  });
}

Tensor contiguous_if_defined(const Tensor& tensor) {
  return tensor.defined() ? contiguous(tensor) : tensor;
}

Tensor channels_last(const Tensor& tensor) {
  return kernels::in_order(tensor, channels_last_order(tensor.dim()));
}

Tensor empty_channels_last(const Shape& shape, TensorOptions options) {
  return empty_in_order(shape, channels_last_order(shape.size()), options);
}

Tensor channel_rows(const Tensor& tensor) {
  Shape others = tensor.shape();
  others.erase(1);
  return tensor.permute(channels_last_order(tensor.dim())).view({others.numel(), tensor.size(1)});
}

void add_column_sums(const Gradient& gradient, const Tensor& matrix) {
  gradient.write({0}, [&](const Gradient::Target& target) {
    kernels::launch(matrix.device(), kernels::Sum{.out = target.tensor,
                                                  .in = matrix.unsqueeze(0),
                                                  .accumulate = target.accumulate});
  });
}

}  // namespace reel
