#include "support.h"

#include "reel/kernels/fused.h"
#include "reel/kernels/index.h"

namespace reel {

Tensor contiguous_if_defined(const Tensor& tensor) {
  return tensor.defined() ? contiguous(tensor) : tensor;
}

Tensor checked_indices(std::string_view op, const Operand& indices, std::int64_t count) {
  check_alike(op, {indices});
  const Tensor& given = indices.value;
  if (given.dtype() != DType::int64) {
    fail("{}: {} must be int64, got {}; convert them with cast()", op, indices.name,
         to_string(given.dtype()));
  }
  const Tensor checked =
      kernels::take_slices(arange(count, given.device()), 0, reshape(given, {given.numel()}));
  return record("check_indices", checked.view(given.shape()), Vars{given}, {}).value();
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

Tensor through_activation_and_bias(OutputGradient& dy, const Gradient& bias, const Dims& order) {
  const bool is_fused = kernels::has_fused_kernels(dy.value.device()) &&
                        dy.activation != Activation::none && bias.needed() &&
                        has_order(dy.value, order);
  Tensor dz = is_fused ? empty_like(dy.output) : kernels::in_order(dy.through_activation(), order);
  bias.write({0}, [&](const Gradient::Target& to) {
    const std::int64_t columns = to.tensor.numel();
    const std::int64_t rows = columns == 0 ? 0 : dz.numel() / columns;
    const kernels::Sum sum{
        .out = to.tensor,
        .in = (is_fused ? dy.value : dz).as_strided({1, rows, columns}, {dz.numel(), columns, 1}),
        .accumulate = to.accumulate};
    if (!is_fused) return launch(dz.device(), sum);
    launch_fused(dz.device(), kernels::SumThroughActivation{sum, dy.activation, dy.output, dz});
  });
  dy = {.value = dz};
  return dz;
}

}  // namespace reel
