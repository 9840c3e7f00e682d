#pragma once

#include <functional>
#include <string_view>

#include "reel/autograd/ops.h"
#include "reel/core/layout.h"
#include "reel/kernels/compute.h"
#include "reel/kernels/fused.h"

#include "fixture.h"

namespace reel::testing {

/// Other thresholds, while it lives.
class Tuned {
 public:
  explicit Tuned(std::string_view text) {
    kernels::CudaTuning::current() = kernels::CudaTuning::parse(text);
  }
  ~Tuned() { kernels::CudaTuning::current() = old_; }
  Tuned(const Tuned&) = delete;
  Tuned& operator=(const Tuned&) = delete;

 private:
  kernels::CudaTuning old_ = kernels::CudaTuning::current();
};

inline kernels::WindowAxis axis(std::int64_t in, std::int64_t size, std::int64_t stride = 1,
                                std::int64_t padding = 0, std::int64_t dilation = 1) {
  const std::int64_t out = (in + 2 * padding - dilation * (size - 1) - 1) / stride + 1;
  return {in, out, size, stride, padding, dilation};
}

using Rounding = std::function<Tensor(const Tensor&)>;

/// y, dx and dfilter, of operands that `round` has changed. With `fused`, y has a bias and ReLU, dx
/// a mask, an implicit GEMM gives dbias too, and the gradients are added to something.
inline Tensors convolve_three_ways(const kernels::ConvShape& shape, TensorOptions options,
                                   bool fused, const Rounding& round = std::identity()) {
  using namespace kernels;
  const auto make = [&](const Shape& sizes, const Dims& order, int seed, const Rounding& change) {
    return in_order(cast(change(noise(sizes, {}, seed)), options.dtype), order).to(options.device);
  };
  const Rounding same = std::identity();
  const auto& [batch, rows, columns] = shape.window;
  const Shape in{batch, shape.in_channels, rows.in, columns.in};
  const Shape out{batch, shape.out_channels, rows.out, columns.out};
  const Shape weights{shape.out_channels, shape.in_channels / shape.groups, rows.size,
                      columns.size};
  const Dims images = channels_last_order(4);
  const Tensor x = make(in, images, 1, round);
  const Tensor dy = make(out, images, 2, round);
  const Tensor filter = make(weights, filter_order(), 3, round);

  Conv forward{shape, empty_like(dy), x, filter};
  ConvInputGradient of_input{shape, make(in, images, 4, same), dy, filter, fused};
  const ConvFilterGradient of_filter{shape, make(weights, filter_order(), 5, same), dy, x, fused};
  if (fused) {
    forward.bias = make({shape.out_channels}, {0}, 6, same);
    forward.activation = Activation::relu;
    of_input.mask = make(in, images, 7, [](const Tensor& all) { return relu(all).value(); });
  }
  launch(options.device, forward);
  launch(options.device, of_input);
  if (!fused || !is_implicit_gemm(shape)) {
    launch(options.device, of_filter);
    return {forward.y, of_input.dx, of_filter.dfilter};
  }
  Tensor dbias = make({shape.out_channels}, {0}, 8, same);
  if (has_fused_kernels(options.device)) {
    launch_fused(options.device, ConvGradients{of_filter, dbias, true});
  } else {
    launch(options.device, of_filter);
    dbias = (Var(dbias) + reel::sum(dy, {0, 2, 3})).value();
  }
  return {forward.y, of_input.dx, of_filter.dfilter, dbias};
}

}  // namespace reel::testing
