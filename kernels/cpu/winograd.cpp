// Winograd's F(4x4, 3x3) for the forward pass and the input's gradient. At each of the 36 points,
// a matrix product over the channels takes the place of the filter's nine taps. A thread carries
// a block of tiles through transform, product and inverse while they are in its cache.
#include <algorithm>

#include "cpu/block_product.h"
#include "cpu/convolution_methods.h"
#include "cpu/parallel.h"
#include "cpu/winograd_tiles.h"

namespace reel::kernels::cpu {
namespace {

// Each block of tiles streams the whole transformed filter, so blocks are as large as the cache
// allows for their products with one panel.
constexpr std::int64_t product_bytes = 192 << 10;
constexpr std::int64_t least_block_tiles = 4 * band_rows;
constexpr std::int64_t most_block_tiles = 11 * band_rows;

template <class T>
class Winograd final : public Pass {
 public:
  // With `reversed`, the filter is turned half round and its channels change places.
  Winograd(const Conv& conv, bool reversed, bool accumulate, int threads)
      : conv_(conv),
        reversed_(reversed),
        accumulate_(accumulate),
        threads_(threads),
        tiles_(conv.shape.window),
        in_(conv.shape.in_channels),
        out_(conv.shape.out_channels) {
    const std::int64_t fit = product_bytes / (winograd_points * panels_.width * sizeof(T));
    const std::int64_t limit = std::clamp(fit, least_block_tiles, most_block_tiles);
    const std::int64_t blocks = round_up(ceil_div(tiles_.count(), limit), threads);
    block_tiles_ = ceil_div(tiles_.count(), blocks);
    input_row_ = round_up(in_, 64 / sizeof(T));
    input_point_ = spread_stride<T>(block_tiles_ * input_row_);
    filter_point_ = spread_stride<T>(in_ * panels_.width);
    product_point_ = spread_stride<T>(block_tiles_ * panels_.width);
    filter_ = scratch.add<T>(winograd_points * filter_point_, ceil_div(out_, panels_.width));
    const std::int64_t workers = workers_for(threads, tiles_.count());
    const std::int64_t most_tiles = std::min(limit, ceil_div(tiles_.count(), threads));
    inputs_ = scratch.add<T>(winograd_points * spread_stride<T>(most_tiles * input_row_), workers);
    products_ =
        scratch.add<T>(winograd_points * spread_stride<T>(most_tiles * panels_.width), workers);
  }

  void run(std::byte* workspace) const override {
    parallel_for(threads_, ceil_div(out_, panels_.width), [&](std::int64_t panel, int) {
      transform_filter(panel * panels_.width, filter_.in(workspace, panel));
    });
    parallel_for(
        threads_, ceil_div(tiles_.count(), block_tiles_), [&](std::int64_t block, int worker) {
          const std::int64_t first = block * block_tiles_;
          run_block(first, std::min(block_tiles_, tiles_.count() - first), workspace, worker);
        });
  }

 private:
  // One panel of output channels, as [point][in][width].
  void transform_filter(std::int64_t first_out, T* points) const {
    constexpr std::int64_t chunk = 512;  // elements of each tap
    const std::int64_t chunk_rows = chunk / panels_.width;
    alignas(64) T taps[9][chunk + 16];
    Cells<const T> cells{};
    for (std::int64_t first_in = 0; first_in < in_; first_in += chunk_rows) {
      const std::int64_t rows = std::min(chunk_rows, in_ - first_in);
      for (int tap = 0; tap < 9; ++tap) {
        const T* matrix = conv_.filter.data<T>() + (reversed_ ? 8 - tap : tap) * in_ * out_;
        const auto from =
            reversed_ ? Matrix<const T>{matrix, 1, in_} : Matrix<const T>{matrix, out_, 1};
        panels_.pack(from.from(first_in, first_out), rows,
                     std::min(panels_.width, out_ - first_out), taps[tap]);
        cells[tap] = taps[tap];
      }
      transforms_.filter(cells, 0, rows * panels_.width, points + first_in * panels_.width,
                         filter_point_);
    }
  }

  void run_block(std::int64_t first_tile, std::int64_t tiles, std::byte* workspace,
                 int worker) const {
    T* inputs = inputs_.in(workspace, worker);      // [point][tile][in]
    T* products = products_.in(workspace, worker);  // [point][tile][width]
    const T* x = conv_.x.data<T>();
    Cells<T> outputs[most_block_tiles];
    for (std::int64_t t = 0; t < tiles; ++t) {
      transforms_.input(tiles_.inputs(first_tile + t, x, in_), 0, in_, inputs + t * input_row_,
                        input_point_);
      outputs[t] = tiles_.outputs(first_tile + t, conv_.y.data<T>(), out_);
    }

    for (std::int64_t first = 0; first < out_; first += panels_.width) {
      const std::int64_t count = std::min(panels_.width, out_ - first);
      const T* filter = filter_.in(workspace, first / panels_.width);
      for (std::int64_t point = 0; point < winograd_points; ++point) {
        const std::int64_t bytes = filter_point_ * std::int64_t{sizeof(T)};
        Lookahead next(filter + (point + 1) * filter_point_, 1, bytes, bytes);
        panels_.multiply({.c = products + point * product_point_,
                          .c_stride = panels_.width,
                          .a = {inputs + point * input_point_, input_row_, 1},
                          .panels = filter + point * filter_point_,
                          .rows = tiles,
                          .columns = round_up(count, panels_.lanes),
                          .depth = in_,
                          .lookahead = &next});
      }
      for (std::int64_t t = 0; t < tiles; ++t) {
        transforms_.output(products + t * panels_.width, product_point_, outputs[t], first, count,
                           accumulate_);
      }
    }
    for (std::int64_t t = 0; t < tiles; ++t) finish_tile(outputs[t]);
  }

  void finish_tile(const Cells<T>& pixels) const {
    const T* bias = conv_.bias.data<T>();
    for (auto row = pixels.begin(); row != pixels.begin() + 16 && *row; row += 4) {
      finish_rows(*row, out_, 4 - std::count(row, row + 4, nullptr), out_, bias, conv_.activation);
    }
  }

  Conv conv_;
  bool reversed_, accumulate_;
  int threads_;
  WinogradTiles tiles_;
  std::int64_t in_, out_;
  Panels<T> panels_ = Panels<T>::get();
  WinogradTransforms<T> transforms_ = WinogradTransforms<T>::get();

  std::int64_t block_tiles_;
  std::int64_t input_row_, input_point_, filter_point_, product_point_;  // strides
  Scratch::Array<T> filter_, inputs_, products_;
};

}  // namespace

std::unique_ptr<Pass> by_winograd(const Conv& conv, int threads) {
  return make_pass<Winograd>(conv.y.dtype(), conv, /*reversed=*/false, /*accumulate=*/false,
                             threads);
}

// The input's gradient is the convolution of dy with the reversed filter.
std::unique_ptr<Pass> by_winograd(const ConvInputGradient& gradient, int threads) {
  Conv conv{.shape = gradient.shape, .y = gradient.dx, .x = gradient.dy, .filter = gradient.filter};
  std::swap(conv.shape.in_channels, conv.shape.out_channels);
  for (WindowAxis* axis : {&conv.shape.window.rows, &conv.shape.window.columns}) {
    std::swap(axis->in, axis->out);
    axis->padding = 2 - axis->padding;
  }
  return make_pass<Winograd>(conv.y.dtype(), conv, /*reversed=*/true, gradient.accumulate, threads);
}

}  // namespace reel::kernels::cpu
