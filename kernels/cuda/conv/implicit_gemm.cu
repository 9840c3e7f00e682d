//     y = patches(x) filter     dfilter = patches(x)^T dy     dx = patches(dy) filter'
//
// The patches of dy are those of a window that slides backwards, and filter' is the filter with
// its two kinds of channels swapped.
#include <bit>

#include "cuda/conv/implicit_gemm.h"
#include "cuda/gemm/add_rows.h"
#include "cuda/gemm/tiles.cuh"

namespace reel::kernels::gpu {
namespace {

constexpr std::int64_t few_channels = 2 * tile_columns;
constexpr std::int64_t short_patch = 2 * tile_depth;

/// Divides numbers below 2^31 by a multiplication and a shift (Granlund and Montgomery, 1994).
class Divisor {
 public:
  explicit Divisor(std::int64_t value)
      : value_(static_cast<int>(value)),
        shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)))),
        factor_(static_cast<unsigned>((((std::int64_t{1} << shift_) - value) << 32) / value + 1)) {}

  struct Result {
    int quotient, rest;
  };
  __device__ Result divide(int number) const {
    const auto bits = static_cast<unsigned>(number);
    const auto quotient = static_cast<int>((__umulhi(bits, factor_) + bits) >> shift_);
    return {quotient, number - quotient * value_};
  }
  __device__ int value() const { return value_; }

 private:
  int value_, shift_;
  unsigned factor_;
};

/// A WindowAxis in 32 bits. Here padding and dilation may be negative.
struct Axis {
  Divisor out;
  int in, stride, padding, dilation;

  explicit Axis(const WindowAxis& axis)
      : out(axis.out),
        in(static_cast<int>(axis.in)),
        stride(static_cast<int>(axis.stride)),
        padding(static_cast<int>(axis.padding)),
        dilation(static_cast<int>(axis.dilation)) {}

  __device__ int source(int position, int tap) const {
    return position * stride - padding + tap * dilation;
  }
  __device__ bool holds(int source) const { return source >= 0 && source < in; }
};

/// A line for each output pixel: its patch, [taps, channels].
template <class T>
struct Patches {
  const T* images;
  int count, length;
  Divisor channels, taps_across;
  Axis rows, columns;
  bool wide;

  Patches(const Tensor& tensor, const Window& window, std::int64_t depth)
      : images(tensor.data<T>()),
        count(static_cast<int>(window.out_pixels())),
        length(static_cast<int>(window.taps() * depth)),
        channels(depth),
        taps_across(window.columns.size),
        rows(window.rows),
        columns(window.columns),
        wide(takes_quads(images, depth)) {}

  /// Where an element lies in the images; -1 in the padding and past the patch.
  __device__ int offset(int line, int place) const {
    if (line >= count || place >= length) return -1;
    const Divisor::Result column = columns.out.divide(line);
    const Divisor::Result row = rows.out.divide(column.quotient);
    const Divisor::Result channel = channels.divide(place);
    const Divisor::Result tap = taps_across.divide(channel.quotient);
    const int y = rows.source(row.rest, tap.quotient);
    const int x = columns.source(column.rest, tap.rest);
    if (!rows.holds(y) || !columns.holds(x)) return -1;
    return ((row.quotient * rows.in + y) * columns.in + x) * channels.value() + channel.rest;
  }

  __device__ Quad<T> quad(int line, int place) const {
    Quad<T> values{};
    if (wide) {
      if (const int at = offset(line, place); at >= 0) values = load<quad_size>(images + at);
      return values;
    }
#pragma unroll
    for (int j = 0; j < quad_size; ++j) {
      if (const int at = offset(line, place + j); at >= 0) values.values[j] = images[at];
    }
    return values;
  }
};

/// At stride 1, tap t of input i is read by output i + padding - t * dilation.
WindowAxis backwards(const WindowAxis& axis) {
  return {.in = axis.out,
          .out = axis.in,
          .size = axis.size,
          .stride = 1,
          .padding = -axis.padding,
          .dilation = -axis.dilation};
}

/// Takes a filter for an image of [taps, in] pixels. The patch of column c is filter[:, c, :].
Window over_filter(const ConvShape& shape) {
  const std::int64_t taps = shape.window.taps();
  const std::int64_t in = shape.in_channels;
  return {.batch = 1,
          .rows = {.in = taps, .out = 1, .size = taps, .stride = 1, .padding = 0, .dilation = 1},
          .columns = {.in = in, .out = in, .size = 1, .stride = 1, .padding = 0, .dilation = 1}};
}

std::int64_t patch_size(const ConvShape& shape) { return shape.window.taps() * shape.in_channels; }

/// Groups make a batched product, and a 1x1 filter needs no patches: cuBLAS does both well.
bool is_possible(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto fits = [](const WindowAxis& axis) {
    return axis.in > 0 &&
           std::max({axis.in + 2 * axis.padding, axis.stride, axis.dilation}) < tile_size_limit;
  };
  return shape.groups == 1 && window.taps() > 1 && window.batch > 0 && fits(window.rows) &&
         fits(window.columns) &&
         std::max({window.in_pixels() * shape.in_channels, window.out_pixels() * shape.out_channels,
                   patch_size(shape) * shape.out_channels}) < tile_size_limit;
}

/// A filter is a few tiles, so the pixels are cut into parts that keep the GPU busy.
std::int64_t filter_parts(const ConvShape& shape) {
  constexpr std::int64_t enough_blocks = 2048;
  constexpr std::int64_t least_pixels = 4 * tile_depth;
  const std::int64_t tiles =
      ceil_div(patch_size(shape), tile_rows) * ceil_div(shape.out_channels, tile_columns);
  return std::clamp<std::int64_t>(shape.window.out_pixels() / least_pixels, 1,
                                  ceil_div(enough_blocks, tiles));
}

}  // namespace

bool suits_implicit_patches(const ConvShape& shape) {
  return is_possible(shape) &&
         (shape.out_channels <= few_channels || patch_size(shape) <= short_patch);
}

bool suits_implicit_input_gradient(const ConvShape& shape) {
  return is_possible(shape) && shape.in_channels <= few_channels && shape.window.rows.stride == 1 &&
         shape.window.columns.stride == 1;
}

void convolve_implicitly(const Cuda& cuda, const Conv& conv) {
  const ConvShape& shape = conv.shape;
  visit_floating(conv.y.dtype(), [&]<class T>(T) {
    const Patches<T> patches(conv.x, shape.window, shape.in_channels);
    const Lines<T> filter(conv.filter.data<T>(), patches.length, shape.out_channels,
                          shape.out_channels);
    const TileGemm<T> product{.out = conv.y.data<T>(),
                              .rows = patches.count,
                              .columns = filter.length,
                              .depth = patches.length,
                              .bias = conv.bias.data<T>(),
                              .activation = conv.activation};
    multiply_tiles(cuda, product, patches, Transposed<Lines<T>>{filter});
  });
}

void convolve_implicitly(const Cuda& cuda, const ConvInputGradient& conv) {
  const ConvShape& shape = conv.shape;
  const Window window{shape.window.batch, backwards(shape.window.rows),
                      backwards(shape.window.columns)};
  visit_floating(conv.dy.dtype(), [&]<class T>(T) {
    const Patches<T> patches(conv.dy, window, shape.out_channels);
    const Patches<T> filter(conv.filter, over_filter(shape), shape.out_channels);
    const TileGemm<T> product{.out = conv.dx.data<T>(),
                              .rows = patches.count,
                              .columns = filter.count,
                              .depth = patches.length,
                              .accumulate = conv.accumulate};
    multiply_tiles(cuda, product, patches, filter);
  });
}

std::int64_t implicit_workspace_bytes(const ConvFilterGradient& conv) {
  const std::int64_t parts = filter_parts(conv.shape);
  return parts == 1 ? 0 : parts * conv.dfilter.numel() * size_of(conv.dy.dtype());
}

void convolve_implicitly(const Cuda& cuda, const ConvFilterGradient& conv) {
  const ConvShape& shape = conv.shape;
  const auto parts = static_cast<int>(filter_parts(shape));
  visit_floating(conv.dy.dtype(), [&]<class T>(T) {
    const Patches<T> patches(conv.x, shape.window, shape.in_channels);
    const Lines<T> dy(conv.dy.data<T>(), patches.count, shape.out_channels, shape.out_channels);
    const TileGemm<T> product{
        .out = parts == 1 ? conv.dfilter.data<T>() : reinterpret_cast<T*>(cuda.workspace),
        .rows = patches.length,
        .columns = dy.length,
        .depth = patches.count,
        .parts = parts,
        .accumulate = parts == 1 && conv.accumulate};
    multiply_tiles(cuda, product, Transposed<Patches<T>>{patches}, Transposed<Lines<T>>{dy});
  });
  if (parts > 1) add_rows_of_workspace(cuda, conv.dfilter, parts, conv.accumulate);
}

}  // namespace reel::kernels::gpu
