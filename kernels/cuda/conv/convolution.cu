// Convolution as matrix products. Each output pixel has a patch, the inputs that it reads:
//
//     y = patches filter     dpatches = dy filter^T     dfilter = patches^T dy
//
// Patches are [pixels, groups, taps, in / groups] in the workspace, so the groups make one batched
// product. They are made for a band of output pixels at a time, which bounds the workspace.
// Shapes with few channels go to implicit_convolution.cu instead.
#include <algorithm>

#include "reel/core/visit_dtype.h"
#include "reel/kernels/convolution.h"
#include "reel/kernels/detail/pack.cuh"
#include "reel/kernels/elementwise.h"

#include "cuda/conv/implicit_gemm.h"
#include "cuda/gemm/blas.h"
#include "cuda/gemm/epilogue.h"
#include "cuda/runtime/grid.cuh"
#include "cuda/runtime/window.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

constexpr std::int64_t patch_budget_bytes = 32 << 20;

/// A run of pixels.
struct RowBand {
  std::int64_t first, count;
};

/// Here and in fold_patches, `depth` is a group's channels, counted in packs.
template <class P>
__global__ void gather_patches(P* patches, const P* x, Window window, std::int64_t groups,
                               std::int64_t depth, RowBand outputs) {
  for (const std::int64_t i : grid_indices(outputs.count * groups * window.taps() * depth)) {
    const std::int64_t tap = i / depth % window.taps();
    const std::int64_t patch = i / depth / window.taps();
    const Pixel output = output_pixel(window, outputs.first + patch / groups);
    const Pixel source{output.image, window.rows.source(output.row, tap / window.columns.size),
                       window.columns.source(output.column, tap % window.columns.size)};
    P pack{};
    if (source.row >= 0 && source.column >= 0) {
      pack = x[(input_number(window, source) * groups + patch % groups) * depth + i % depth];
    }
    patches[i] = pack;
  }
}

/// Each input pixel collects its gradient from those patches of `outputs` that hold it.
template <class P>
__global__ void fold_patches(P* dx, const P* dpatches, Window window, std::int64_t groups,
                             std::int64_t depth, RowBand outputs, RowBand inputs, bool accumulate) {
  for (const std::int64_t local : grid_indices(inputs.count * groups * depth)) {
    const std::int64_t i = inputs.first * groups * depth + local;
    const std::int64_t group = i / depth % groups;
    const std::int64_t channel = i % depth;
    P sum{};
    if (accumulate) sum = dx[i];
    for_each_reader(window, i / depth / groups, [&](std::int64_t tap, std::int64_t output) {
      const std::int64_t row = output - outputs.first;
      if (row < 0 || row >= outputs.count) return;
      const P term = dpatches[((row * groups + group) * window.taps() + tap) * depth + channel];
      for (int j = 0; j < P::size; ++j) sum.values[j] += term.values[j];
    });
    dx[i] = sum;
  }
}

/// Then an image is its own matrix of patches.
bool is_pointwise(const Window& window) {
  const auto reads_in_place = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
  };
  return reads_in_place(window.rows) && reads_in_place(window.columns);
}

std::int64_t patch_bytes(const ConvShape& shape, DType dtype) {
  return is_pointwise(shape.window) ? 0 : shape.window.taps() * shape.in_channels * size_of(dtype);
}

/// As many pixels as keep to the budget.
std::int64_t most_band_pixels(const ConvShape& shape, DType dtype) {
  const std::int64_t pixels = shape.window.out_pixels();
  if (pixels == 0 || is_pointwise(shape.window)) return pixels;
  return std::clamp<std::int64_t>(patch_budget_bytes / patch_bytes(shape, dtype), 1, pixels);
}

/// The pixels in a band: as even as they can be, in the fewest bands.
std::int64_t band_pixels(const ConvShape& shape, DType dtype) {
  const std::int64_t pixels = shape.window.out_pixels();
  return pixels == 0 ? 0 : ceil_div(pixels, ceil_div(pixels, most_band_pixels(shape, dtype)));
}

/// Not of the evened band, so that a larger batch never needs less.
std::int64_t band_bytes(const ConvShape& shape, DType dtype) {
  return most_band_pixels(shape, dtype) * patch_bytes(shape, dtype);
}

/// Whole rows of input pixels, among them all that `outputs` reads.
RowBand inputs_of(const Window& window, RowBand outputs) {
  const WindowAxis& axis = window.rows;
  const auto start_of_row = [&](Pixel output, std::int64_t below_window_top) {
    const std::int64_t row = output.row * axis.stride - axis.padding + below_window_top;
    return input_number(window, {output.image, std::clamp<std::int64_t>(row, 0, axis.in), 0});
  };
  const std::int64_t first = start_of_row(output_pixel(window, outputs.first), 0);
  const std::int64_t stop = start_of_row(output_pixel(window, outputs.first + outputs.count - 1),
                                         (axis.size - 1) * axis.dilation + 1);
  return {first, stop - first};
}

/// The steps that the three passes are made of.
template <class T>
class Convolver {
 public:
  Convolver(const Cuda& cuda, const ConvShape& shape)
      : cuda_(cuda),
        shape_(shape),
        depth_(shape.in_channels / shape.groups),
        patch_size_(shape.window.taps() * depth_),
        band_pixels_(band_pixels(shape, dtype_of<T>())),
        patches_(reinterpret_cast<T*>(cuda.workspace)) {}

  void forward(const Conv& conv) const {
    for_each_band([&](RowBand band) {
      multiply(cuda_, outputs(conv.y, band), gather(conv.x, band), filter(conv.filter), false);
    });
  }

  void input_gradient(const ConvInputGradient& conv) const {
    const Window& window = shape_.window;
    const Matrices<T> backwards = filter(conv.filter).transposed();
    if (is_pointwise(window)) {
      return for_each_band([&](RowBand band) {
        multiply(cuda_, gather(conv.dx, band), outputs(conv.dy, band), backwards, conv.accumulate);
      });
    }
    // Neighbouring bands share inputs, so several bands add to zeros.
    const bool banded = band_pixels_ < window.out_pixels();
    if (banded && !conv.accumulate) run(cuda_, Fill{conv.dx, 0});
    for_each_band([&](RowBand band) {
      multiply(cuda_, grouped(patches_, band.count, patch_size_), outputs(conv.dy, band), backwards,
               false);
      const RowBand inputs = banded ? inputs_of(window, band) : RowBand{0, window.in_pixels()};
      fold(conv.dx, band, inputs, banded || conv.accumulate);
    });
  }

  void filter_gradient(const ConvFilterGradient& conv) const {
    if (shape_.window.out_pixels() == 0 && !conv.accumulate) run(cuda_, Fill{conv.dfilter, 0});
    for_each_band([&](RowBand band) {
      multiply(cuda_, filter(conv.dfilter), gather(conv.x, band).transposed(),
               outputs(conv.dy, band), conv.accumulate || band.first > 0);
    });
  }

 private:
  template <class Body>
  void for_each_band(const Body& body) const {
    const std::int64_t pixels = shape_.window.out_pixels();
    for (std::int64_t first = 0; first < pixels; first += band_pixels_) {
      body(RowBand{first, std::min(band_pixels_, pixels - first)});
    }
  }

  /// Dense [rows, groups, columns], as a matrix for each group.
  Matrices<T> grouped(T* data, std::int64_t rows, std::int64_t columns) const {
    return {.data = data,
            .batch = shape_.groups,
            .rows = rows,
            .columns = columns,
            .batch_stride = columns,
            .row_stride = shape_.groups * columns,
            .column_stride = 1};
  }

  Matrices<T> filter(const Tensor& tensor) const {
    return grouped(tensor.data<T>(), patch_size_, shape_.out_channels / shape_.groups);
  }

  Matrices<T> outputs(const Tensor& y, RowBand band) const {
    return grouped(y.data<T>() + band.first * shape_.out_channels, band.count,
                   shape_.out_channels / shape_.groups);
  }

  /// Calls body(image, patches, depth) in the widest packs that the channels and addresses allow.
  template <class Body>
  void visit_packs(T* image, const Body& body) const {
    const auto call = [&]<class P>(P) {
      body(reinterpret_cast<P*>(image), reinterpret_cast<P*>(patches_), depth_ / P::size);
    };
    if (depth_ % Pack<T>::size == 0 && is_pack_aligned(image)) return call(Pack<T>{});
    call(Pack<T, 1>{});
  }

  Matrices<T> gather(const Tensor& x, RowBand band) const {
    if (is_pointwise(shape_.window)) {
      return grouped(x.data<T>() + band.first * shape_.in_channels, band.count, depth_);
    }
    visit_packs(x.data<T>(), [&]<class P>(P* image, P* patches, std::int64_t depth) {
      const std::int64_t packs = band.count * shape_.groups * shape_.window.taps() * depth;
      start(cuda_, gather_patches<P>, thread_for_each(packs), patches, image, shape_.window,
            shape_.groups, depth, band);
    });
    return grouped(patches_, band.count, patch_size_);
  }

  void fold(const Tensor& dx, RowBand band, RowBand inputs, bool accumulate) const {
    visit_packs(dx.data<T>(), [&]<class P>(P* image, P* patches, std::int64_t depth) {
      start(cuda_, fold_patches<P>, thread_for_each(inputs.count * shape_.groups * depth), image,
            patches, shape_.window, shape_.groups, depth, band, inputs, accumulate);
    });
  }

  Cuda cuda_;
  ConvShape shape_;
  std::int64_t depth_, patch_size_;  // of one group, in elements
  std::int64_t band_pixels_;
  T* patches_;
};

}  // namespace

std::int64_t workspace_bytes(const Cuda&, const Conv& conv) {
  return suits_implicit_patches(conv.shape) ? 0 : band_bytes(conv.shape, conv.y.dtype());
}

std::int64_t workspace_bytes(const Cuda&, const ConvInputGradient& conv) {
  return suits_implicit_input_gradient(conv.shape) ? 0 : band_bytes(conv.shape, conv.dy.dtype());
}

std::int64_t workspace_bytes(const Cuda&, const ConvFilterGradient& conv) {
  if (suits_implicit_patches(conv.shape)) return implicit_workspace_bytes(conv);
  return band_bytes(conv.shape, conv.dy.dtype());
}

void run(const Cuda& cuda, const Conv& conv) {
  if (suits_implicit_patches(conv.shape)) return convolve_implicitly(cuda, conv);
  visit_floating(conv.y.dtype(), [&]<class T>(T) { Convolver<T>(cuda, conv.shape).forward(conv); });
  apply_epilogue(cuda, conv.y, conv.bias, conv.activation);
}

void run(const Cuda& cuda, const ConvInputGradient& conv) {
  if (suits_implicit_input_gradient(conv.shape)) return convolve_implicitly(cuda, conv);
  visit_floating(conv.dy.dtype(),
                 [&]<class T>(T) { Convolver<T>(cuda, conv.shape).input_gradient(conv); });
}

void run(const Cuda& cuda, const ConvFilterGradient& conv) {
  if (suits_implicit_patches(conv.shape)) return convolve_implicitly(cuda, conv);
  visit_floating(conv.dy.dtype(),
                 [&]<class T>(T) { Convolver<T>(cuda, conv.shape).filter_gradient(conv); });
}

}  // namespace reel::kernels
