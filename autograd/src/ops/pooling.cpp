#include "reel/kernels/pooling.h"

#include <limits>

#include "reel/kernels/formulas.h"
#include "reel/kernels/resample.h"

#include "support.h"
#include "window.h"

namespace reel {
namespace {

using kernels::Resampling;

Sliding sliding_of(std::int64_t kernel, Pool1dOptions options) {
  Sliding sliding = Sliding::along_sequence(kernel, options.stride != 0 ? options.stride : kernel,
                                            options.padding);
  sliding.ceil_mode = options.ceil_mode;
  return sliding;
}

Sliding sliding_of(Size2d kernel, Pool2dOptions options) {
  const Size2d stride(options.stride.height != 0 ? options.stride.height : kernel.height,
                      options.stride.width != 0 ? options.stride.width : kernel.width);
  return {.sides = 2,
          .kernel = kernel,
          .stride = stride,
          .padding = options.padding,
          .ceil_mode = options.ceil_mode};
}

kernels::Window pool_window(std::string_view op, const Var& x, const Sliding& sliding) {
  check_operands(op, {{"the input", x.value()}});
  const kernels::Window window = make_window(op, x.shape(), sliding);
  for (const kernels::WindowAxis& axis : {window.rows, window.columns}) {
    if (axis.padding > axis.size / 2) {
      fail("{}: padding {} is more than half of the kernel, {}", op, axis.padding, axis.size);
    }
  }
  return window;
}

// The taps of the last window that lie beyond the padding, as ceil_mode allows.
std::int64_t overhang(const kernels::WindowAxis& axis) {
  return std::max<std::int64_t>(
      (axis.out - 1) * axis.stride + axis.size - axis.in - 2 * axis.padding, 0);
}

// Those taps do not count in an average.
void reweigh_last_windows(const Tensor& y, const kernels::Window& window) {
  for (const auto& [dim, axis] : {std::pair(-2, window.rows), {-1, window.columns}}) {
    if (overhang(axis) == 0) continue;
    const Tensor last = y.select(dim, -1);
    const double factor = double(axis.size) / double(axis.size - overhang(axis));
    kernels::map_into(last, kernels::Scale{.factor = factor}, last);
  }
}

Var record_pooling(std::string_view op, const kernels::Window& window, bool ceil_mode,
                   const Tensor& y, const Var& x, Backward backward) {
  const auto& [rows, columns] = std::pair(window.rows, window.columns);
  return record({op,
                 {{"kernel", Dims{rows.size, columns.size}},
                  {"stride", Dims{rows.stride, columns.stride}},
                  {"padding", Dims{rows.padding, columns.padding}},
                  {"overhang", Dims{overhang(rows), overhang(columns)}},
                  {"ceil_mode", ceil_mode ? 1 : 0}}},
                y, {x}, std::move(backward));
}

Var max_pool(std::string_view op, const Var& x, const kernels::Window& window, const Shape& pooled,
             bool ceil_mode = false) {
  if (window.taps() > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: a window of {} elements is too large", op, window.taps());
  }
  const Tensor y = empty_channels_last(pooled, x.value().options());
  const Tensor winners =
      x.requires_grad() ? empty_channels_last(pooled, {DType::int32, x.device()}) : Tensor();
  const bool masks = x.is_relu_output();
  launch(y.device(), kernels::MaxPool{window, y, winners, channels_last(x.value()), masks});

  const auto backward = [window, winners, masks, shape = x.shape()](const Tensor& dy,
                                                                    Gradients inputs) {
    const Gradient input = inputs[0].masked(masks);
    const Tensor dx = empty_channels_last(shape, dy.options());
    launch(dx.device(), kernels::MaxPoolGradient{window, dx, channels_last(dy), winners});
    input.add(dx);
  };
  return record_pooling(op, window, ceil_mode, y, x, backward);
}

Var max_pool(std::string_view op, const Var& x, const Sliding& sliding) {
  const kernels::Window window = pool_window(op, x, sliding);
  return max_pool(op, x, window, slid_shape(x.shape(), x.size(1), window), sliding.ceil_mode);
}

Var avg_pool(std::string_view op, const Var& x, const Sliding& sliding) {
  const kernels::Window window = pool_window(op, x, sliding);
  const Tensor y =
      empty_channels_last(slid_shape(x.shape(), x.size(1), window), x.value().options());
  launch(y.device(), kernels::AvgPool{window, y, channels_last(x.value())});
  reweigh_last_windows(y, window);

  const auto backward = [window, shape = x.shape()](const Tensor& dy, Gradients inputs) {
    const Tensor dx = empty_channels_last(shape, dy.options());
    Tensor shares = channels_last(dy);
    if (overhang(window.rows) + overhang(window.columns) > 0) {
      reweigh_last_windows(shares = clone(shares), window);
    }
    launch(dx.device(), kernels::AvgPoolGradient{window, dx, shares});
    inputs[0].add(dx);
  };
  return record_pooling(op, window, sliding.ceil_mode, y, x, backward);
}

// The number of elements in each channel of a sample.
std::int64_t checked_pixels(std::string_view op, const Var& x) {
  check_operands(op, {{"the input", x.value()}});
  if (x.dim() < 3) fail("{}: expected an input [N, C, ...], got {}", op, to_string(x.shape()));
  const std::int64_t pixels = Shape(std::span(x.shape().begin() + 2, x.shape().end())).numel();
  if (pixels == 0) fail("{}: there is nothing to pool in {}", op, to_string(x.shape()));
  return pixels;
}

Var resample(std::string_view op, const Var& x, const Shape& size, Resampling how,
             bool align_corners = false) {
  checked_pixels(op, x);
  check_sides(op, x.shape(), size.size());
  Shape pooled{x.size(0), x.size(1)};
  for (const std::int64_t side : size) {
    if (side < 1) fail("{}: the output size must be at least 1, got {}", op, side);
    pooled.push_back(side);
  }
  if (pooled == x.shape()) return x;
  const auto apply = [=](const Tensor& from, const Shape& shape, bool gradient) {
    const auto as_images = [](const Tensor& t) { return t.dim() == 3 ? t.unsqueeze(2) : t; };
    Tensor to = empty_channels_last(shape, from.options());
    launch(to.device(), kernels::Resample{as_images(to), as_images(channels_last(from)), how,
                                          align_corners, gradient});
    return to;
  };
  const auto backward = [apply, shape = x.shape()](const Tensor& dy, Gradients inputs) {
    inputs[0].add(apply(dy, shape, /*gradient=*/true));
  };
  const Tensor y = apply(x.value(), pooled, /*gradient=*/false);
  if (how == Resampling::area) return record({op, {{"size", size}}}, y, {x}, backward);
  int degree = 0;
  if (how == Resampling::linear) degree = 1;
  if (how == Resampling::cubic) degree = 3;
  return record({op, {{"degree", degree}, {"align_corners", align_corners ? 1 : 0}}}, y, {x},
                backward);
}

}  // namespace

Var max_pool1d(const Var& x, std::int64_t kernel, Pool1dOptions options) {
  return max_pool("max_pool1d", x, sliding_of(kernel, options));
}

Var avg_pool1d(const Var& x, std::int64_t kernel, Pool1dOptions options) {
  return avg_pool("avg_pool1d", x, sliding_of(kernel, options));
}

Var max_pool2d(const Var& x, Size2d kernel, Pool2dOptions options) {
  return max_pool("max_pool2d", x, sliding_of(kernel, options));
}

Var avg_pool2d(const Var& x, Size2d kernel, Pool2dOptions options) {
  return avg_pool("avg_pool2d", x, sliding_of(kernel, options));
}

Var adaptive_avg_pool1d(const Var& x, std::int64_t size) {
  return resample("adaptive_avg_pool1d", x, {size}, Resampling::area);
}

Var adaptive_avg_pool2d(const Var& x, Size2d size) {
  return resample("adaptive_avg_pool2d", x, {size.height, size.width}, Resampling::area);
}

Var interpolate(const Var& x, const Shape& size, Interpolation mode, bool align_corners) {
  if (size.empty() || size.size() > 2) {
    fail("interpolate: expected a size {{L}} or {{H, W}}, got {}", to_string(size));
  }
  if (mode != Interpolation::nearest) {
    const Resampling how = mode == Interpolation::linear ? Resampling::linear : Resampling::cubic;
    return resample("interpolate", x, size, how, align_corners);
  }
  if (align_corners) fail("interpolate: align_corners is for the linear and cubic modes");
  return resample("interpolate", x, size, Resampling::nearest);
}

Var global_avg_pool(const Var& x) {
  checked_pixels("global_avg_pool", x);
  Dims sides;
  for (int dim = 2; dim < x.dim(); ++dim) sides.push_back(dim);
  return mean(x, sides);
}

Var global_max_pool(const Var& x) {
  const std::int64_t pixels = checked_pixels("global_max_pool", x);
  const auto whole = [](std::int64_t length) {
    return kernels::WindowAxis{
        .in = length, .out = 1, .size = length, .stride = length, .padding = 0, .dilation = 1};
  };
  return max_pool("global_max_pool", x, {x.size(0), whole(1), whole(pixels)},
                  {x.size(0), x.size(1)});
}

}  // namespace reel
