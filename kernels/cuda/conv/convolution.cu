// Chooses the method, and cuts a batch that is too large for offsets of 32 bits.
#include <algorithm>

#include "reel/core/error.h"
#include "reel/core/visit_dtype.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/tuning.h"

#include "cuda/conv/methods.h"
#include "cuda/gemm/blas.h"
#include "cuda/gemm/epilogue.h"

namespace reel::kernels {
namespace {

using namespace gpu;

/// A mask would cost cuBLAS one more pass.
bool goes_to_cublas(const ConvInputGradient& conv) {
  return is_plain_product(conv.shape) && !conv.mask.defined();
}

template <class T>
Matrices<T> with_columns(const Tensor& tensor, std::int64_t columns) {
  return one_matrix(tensor.data<T>(), tensor.numel() / columns, columns, columns);
}

std::int64_t images_at_once(const ConvShape& shape) {
  const WindowAxis& rows = shape.window.rows;
  const WindowAxis& columns = shape.window.columns;
  const auto reach = [](const WindowAxis& axis) {
    return std::max({axis.in + 2 * axis.padding, axis.stride, axis.dilation});
  };
  const std::int64_t image = std::max(rows.in * columns.in * shape.in_channels,
                                      rows.out * columns.out * shape.out_channels);
  const std::int64_t filter =
      shape.window.taps() * shape.in_channels / shape.groups * shape.out_channels;
  if (std::max(image, filter) > 1 << 30 || std::max(reach(rows), reach(columns)) > 1 << 28) {
    throw Error(
        "convolution: on a GPU, one image or a filter may have at most 2^30 elements, and a "
        "padded side 2^28; split the image");
  }
  return std::max<std::int64_t>(CudaTuning::current().conv_launch_elements / image, 1);
}

/// Runs `conv` on runs of images. The members are those tensors that have a row for each image.
template <class Kernel, class... Members>
void convolve_in_runs(const Cuda& cuda, const Kernel& conv, Members... members) {
  const std::int64_t batch = conv.shape.window.batch;
  const std::int64_t step = images_at_once(conv.shape);
  for (std::int64_t first = 0; first < batch; first += step) {
    Kernel part = conv;
    part.shape.window.batch = std::min(step, batch - first);
    for (Tensor* images : {&(part.*members)...}) {
      if (images->defined()) *images = images->slice(0, first, first + part.shape.window.batch);
    }
    if constexpr (std::is_same_v<Kernel, ConvGradients>) {
      part.accumulate |= first > 0;
      part.accumulate_bias |= first > 0;
    }
    is_depthwise(conv.shape) ? depthwise::convolve(cuda, part) : implicit::convolve(cuda, part);
  }
}

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const Conv& conv) {
  const auto& [window, in, out, groups] = conv.shape;
  if (!is_plain_product(conv.shape)) return 0;
  return blas_workspace_bytes(conv.y.dtype(), 1, window.out_pixels(), out, in);
}

std::int64_t workspace_bytes(const Cuda&, const ConvInputGradient& conv) {
  const auto& [window, in, out, groups] = conv.shape;
  if (!goes_to_cublas(conv)) return 0;
  return blas_workspace_bytes(conv.dy.dtype(), 1, window.out_pixels(), in, out);
}

std::int64_t workspace_bytes(const Cuda& cuda, const ConvFilterGradient& conv) {
  const auto& [window, in, out, groups] = conv.shape;
  if (is_plain_product(conv.shape)) {
    return blas_workspace_bytes(conv.dy.dtype(), 1, in, out, window.out_pixels());
  }
  return workspace_bytes(cuda, ConvGradients{conv});
}

std::int64_t workspace_bytes(const Cuda&, const ConvGradients& conv) {
  auto bytes_for = [part = conv](std::int64_t images) mutable -> std::int64_t {
    part.shape.window.batch = images;
    if (images == 0) return 0;
    return is_depthwise(part.shape) ? depthwise::workspace_bytes(part)
                                    : implicit::workspace_bytes(part);
  };
  // The last run is shorter, and may take other tiles.
  const std::int64_t step = images_at_once(conv.shape);
  return std::max(bytes_for(std::min(conv.shape.window.batch, step)),
                  bytes_for(conv.shape.window.batch % step));
}

void run(const Cuda& cuda, const Conv& conv) {
  if (!is_plain_product(conv.shape)) return convolve_in_runs(cuda, conv, &Conv::y, &Conv::x);
  const std::int64_t out = conv.shape.out_channels;
  visit_floating(conv.y.dtype(), [&]<class T>(T) {
    multiply(cuda, with_columns<T>(conv.y, out), with_columns<T>(conv.x, conv.shape.in_channels),
             with_columns<T>(conv.filter, out), false);
  });
  apply_epilogue(cuda, conv.y, conv.bias, conv.activation);
}

void run(const Cuda& cuda, const ConvInputGradient& conv) {
  using Kernel = ConvInputGradient;
  if (!goes_to_cublas(conv))
    return convolve_in_runs(cuda, conv, &Kernel::dx, &Kernel::dy, &Kernel::mask);
  const std::int64_t out = conv.shape.out_channels;
  visit_floating(conv.dy.dtype(), [&]<class T>(T) {
    multiply(cuda, with_columns<T>(conv.dx, conv.shape.in_channels), with_columns<T>(conv.dy, out),
             with_columns<T>(conv.filter, out).transposed(), conv.accumulate);
  });
}

void run(const Cuda& cuda, const ConvGradients& conv) {
  convolve_in_runs(cuda, conv, &ConvGradients::dy, &ConvGradients::x);
}

void run(const Cuda& cuda, const ConvFilterGradient& conv) {
  if (conv.shape.window.batch == 0 && !conv.accumulate) return run(cuda, Fill{conv.dfilter, 0});
  if (!is_plain_product(conv.shape)) return run(cuda, ConvGradients{conv});
  const std::int64_t out = conv.shape.out_channels;
  visit_floating(conv.dy.dtype(), [&]<class T>(T) {
    multiply(cuda, with_columns<T>(conv.dfilter, out),
             with_columns<T>(conv.x, conv.shape.in_channels).transposed(),
             with_columns<T>(conv.dy, out), conv.accumulate);
  });
}

}  // namespace reel::kernels
