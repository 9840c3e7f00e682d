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

kernels::Window make_window(std::string_view op, const Shape& image, Size2d kernel, Size2d stride,
                            Size2d padding, Size2d dilation) {
  if (image.size() != 4) fail("{}: expected images [N, C, H, W], got {}", op, to_string(image));
  const auto check = [&](std::string_view name, Size2d value, std::int64_t least) {
    constexpr std::int64_t most = 1 << 24;
    for (const std::int64_t side : {value.height, value.width}) {
      if (side < least || side > most) {
        fail("{}: {} must be from {} to {}, got {}", op, name, least, most, side);
      }
    }
  };
  check("kernel", kernel, 1);
  check("stride", stride, 1);
  check("padding", padding, 0);
  check("dilation", dilation, 1);

  const auto axis = [&](std::int64_t in, std::int64_t Size2d::* side) {
    const std::int64_t slack = in + 2 * padding.*side - (dilation.*side * (kernel.*side - 1) + 1);
    if (in == 0 || slack < 0) {
      fail("{}: a {}x{} kernel does not fit images of {} with padding {} and dilation {}", op,
           kernel.height, kernel.width, to_string(image), padding.*side, dilation.*side);
    }
    return kernels::WindowAxis{.in = in,
                               .out = slack / stride.*side + 1,
                               .size = kernel.*side,
                               .stride = stride.*side,
                               .padding = padding.*side,
                               .dilation = dilation.*side};
  };
  return {image[0], axis(image[2], &Size2d::height), axis(image[3], &Size2d::width)};
}

}  // namespace reel
