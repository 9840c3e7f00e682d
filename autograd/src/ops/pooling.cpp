#include "reel/kernels/pooling.h"

#include <limits>

#include "support.h"

namespace reel {
namespace {

kernels::Window pool_window(std::string_view op, const Var& x, Size2d kernel,
                            Pool2dOptions options) {
  check_operands(op, {{"the input", x.value()}});
  const Size2d stride(options.stride.height != 0 ? options.stride.height : kernel.height,
                      options.stride.width != 0 ? options.stride.width : kernel.width);
  const kernels::Window window = make_window(op, x.shape(), kernel, stride, options.padding);
  for (const kernels::WindowAxis& axis : {window.rows, window.columns}) {
    if (axis.padding > axis.size / 2) {
      fail("{}: padding {} is more than half of the kernel, {}", op, axis.padding, axis.size);
    }
  }
  if (window.taps() > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: a {}x{} kernel is too large", op, kernel.height, kernel.width);
  }
  return window;
}

Tensor empty_pooled(const Var& x, const kernels::Window& window, DType dtype) {
  return empty_channels_last({x.size(0), x.size(1), window.rows.out, window.columns.out},
                             {dtype, x.device()});
}

}  // namespace

Var max_pool2d(const Var& x, Size2d kernel, Pool2dOptions options) {
  const kernels::Window window = pool_window("max_pool2d", x, kernel, options);
  const Tensor y = empty_pooled(x, window, x.dtype());
  const Tensor winners = empty_pooled(x, window, DType::int32);
  launch(y.device(), kernels::MaxPool{window, y, winners, channels_last(x.value())});

  const auto backward = [window, winners, shape = x.shape()](const Tensor& dy, Gradients inputs) {
    const Tensor dx = empty_channels_last(shape, dy.options());
    launch(dx.device(), kernels::MaxPoolGradient{window, dx, channels_last(dy), winners});
    inputs[0].add(dx);
  };
  return record("max_pool2d", y, {x}, backward);
}

Var avg_pool2d(const Var& x, Size2d kernel, Pool2dOptions options) {
  const kernels::Window window = pool_window("avg_pool2d", x, kernel, options);
  const Tensor y = empty_pooled(x, window, x.dtype());
  launch(y.device(), kernels::AvgPool{window, y, channels_last(x.value())});

  const auto backward = [window, shape = x.shape()](const Tensor& dy, Gradients inputs) {
    const Tensor dx = empty_channels_last(shape, dy.options());
    launch(dx.device(), kernels::AvgPoolGradient{window, dx, channels_last(dy)});
    inputs[0].add(dx);
  };
  return record("avg_pool2d", y, {x}, backward);
}

}  // namespace reel
