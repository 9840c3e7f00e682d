// Winograd's method for the forward pass and the input's gradient. At each of the 36 points, a
// matrix product over the channels takes the place of the filter's taps. A thread carries a block
// of tiles through transform, product and inverse while they are in its cache.
#include <algorithm>
#include <bit>

#include "cpu/conv/methods.h"
#include "cpu/conv/winograd_operands.h"
#include "cpu/conv/winograd_tiles.h"
#include "cpu/gemm/blocked.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {
namespace {

template <class P>
class Winograd final : public Pass {
  using T = Scalar<P>;

 public:
  // For a `gradient`, the filter is reversed: turned half round, with its channels exchanged.
  Winograd(const Conv& conv, const ConvInputGradient* gradient, int threads)
      : conv_(conv),
        reversed_(gradient != nullptr),
        accumulate_(reversed_ && gradient->accumulate),
        mask_(reversed_ ? gradient->mask : Tensor()),
        threads_(threads),
        tiles_(conv.shape.window),
        side_(conv.shape.window.rows.size),
        in_(conv.shape.in_channels),
        out_(conv.shape.out_channels),
        strip_(panels_.padded(std::min(out_, panels_.width))) {
    const std::int64_t limit = most_block_tiles();
    // Each block reads its part of the filter, so the threads share a lone one out by strips.
    if (tiles_.count() <= limit && strips() % threads == 0) parts_ = threads;
    const std::int64_t blocks = round_up(ceil_div(tiles_.count(), limit), threads) / parts_;
    block_tiles_ = ceil_div(tiles_.count(), blocks);
    if (blocks > threads) block_tiles_ = std::min(round_up(block_tiles_, 2 * band_rows), limit);
    input_row_ = round_up(steps_in<P>(in_), 64 / sizeof(P));
    input_point_ = spread_stride<P>(block_tiles_ * input_row_);
    filter_point_ = spread_stride<P>(steps_in<P>(in_) * strip_);
    product_point_ = spread_stride<T>(block_tiles_ * strip_);
    filter_ = packing.add<P>(winograd_points * filter_point_, strips());
    packed = conv.packed;
    const std::int64_t workers = workers_for(threads, tiles_.count() * strips());
    const std::int64_t most_tiles = std::min(limit, tiles_.count());
    inputs_ = scratch.add<P>(winograd_points * spread_stride<P>(most_tiles * input_row_), workers);
    products_ = scratch.add<T>(winograd_points * spread_stride<T>(most_tiles * strip_), workers);
  }

  void pack(std::byte* filter) const override {
    parallel_for(threads_, strips(), [&](std::int64_t strip, int) {
      transform_filter(strip * strip_, filter_.in(filter, strip));
    });
  }

  void run(std::byte* workspace) const override {
    std::byte* filter = packed_filter(workspace);
    const std::int64_t tasks = ceil_div(tiles_.count(), block_tiles_) * parts_;
    parallel_for(threads_, tasks, [&](std::int64_t task, int worker) {
      run_block(task / parts_ * block_tiles_, task % parts_, filter, workspace, worker);
    });
  }

 private:
  std::int64_t strips() const { return ceil_div(out_, strip_); }
  std::int64_t filter_bytes() const {
    return winograd_points * steps_in<P>(in_) * out_ * sizeof(P);
  }

  // As many as fill half the cache. But each block reads the whole filter, so if that comes from
  // main memory, a large block is worth more than one that fits.
  std::int64_t most_block_tiles() const {
    constexpr std::int64_t most = 8 * band_rows;
    if (filter_bytes() > 4 * core_cache_bytes()) return most;
    const std::int64_t tile_bytes = winograd_points * (steps_in<P>(in_) + strip_) * sizeof(T);
    return std::clamp(core_cache_bytes() / 2 / tile_bytes / band_rows * band_rows, most / 2, most);
  }

  // One strip of output channels, as [point][in][strip].
  void transform_filter(std::int64_t first_out, P* points) const {
    constexpr std::int64_t chunk = 256;  // elements of each tap
    constexpr std::int64_t tap_stride = chunk + 16;
    const std::int64_t chunk_rows = chunk / strip_ / 2 * 2;
    const std::int64_t count = std::min(strip_, out_ - first_out);
    const std::int64_t last_tap = side_ * side_ - 1;
    alignas(64) T taps[25 * tap_stride] = {};
    for (std::int64_t first_in = 0; first_in < in_; first_in += chunk_rows) {
      const std::int64_t rows = std::min(chunk_rows, in_ - first_in);
      PanelMatrix<T> packed{};
      for (std::int64_t tap = 0; tap <= last_tap; ++tap) {
        const T* matrix = conv_.filter.data<T>() + (reversed_ ? last_tap - tap : tap) * in_ * out_;
        const auto from =
            reversed_ ? Matrix<const T>{matrix, 1, in_} : Matrix<const T>{matrix, out_, 1};
        packed = Panels<T>::packer()(from.from(first_in, first_out), rows, count,
                                     taps + tap * tap_stride);
      }
      const Cells<const T> cells{taps, 0, side_ * tap_stride, tap_stride};
      const std::int64_t width = packed.row_stride;
      for (std::int64_t row = 0; row < rows; row += step_terms<P>) {
        const Cells<const T> step[] = {cells.from_channel(row * width),
                                       cells.from_channel((row + 1) * width)};
        operands_.across(transforms_.filter, step, std::min(step_terms<P>, rows - row), width,
                         {points + steps_in<P>(first_in + row) * width, filter_point_});
      }
    }
  }

  void run_block(std::int64_t first_tile, std::int64_t part, std::byte* filter,
                 std::byte* workspace, int worker) const {
    const std::int64_t tiles = std::min(block_tiles_, tiles_.count() - first_tile);
    const std::int64_t begin = part * strips() / parts_ * strip_;
    const std::int64_t end = std::min((part + 1) * strips() / parts_ * strip_, out_);
    P* inputs = inputs_.in(workspace, worker);      // [point][tile][in]
    T* products = products_.in(workspace, worker);  // [point][tile][strip]
    const T* x = conv_.x.data<T>();
    T* y = conv_.y.data<T>();
    const T* bias = conv_.bias.data<T>();
    tiles_.for_each(first_tile, tiles, [&](std::int64_t t, WinogradTiles::Place place) {
      operands_.along(transforms_.input, tiles_.inputs(place, x, in_), in_,
                      {inputs + t * input_row_, input_point_});
    });

    for (std::int64_t first = begin; first < end; first += strip_) {
      const std::int64_t count = std::min(strip_, out_ - first);
      multiply(first_tile, tiles, inputs, filter_.in(filter, first / strip_), panels_.padded(count),
               products, first + count == end);
      const Finish<T> finish{.accumulate = accumulate_,
                             .bias = bias ? bias + first : nullptr,
                             .relu = conv_.activation == Activation::relu,
                             .mask = mask_.data<T>()};
      tiles_.for_each(first_tile, tiles, [&](std::int64_t t, WinogradTiles::Place place) {
        transforms_.output({products + t * strip_, product_point_}, count,
                           tiles_.outputs(place, y, out_).from_channel(first), finish);
      });
    }
    if (conv_.activation == Activation::none || conv_.activation == Activation::relu) return;
    tiles_.for_each(first_tile, tiles, [&](std::int64_t, WinogradTiles::Place place) {
      activate(tiles_.outputs(place, y, out_).from_channel(begin), end - begin);
    });
  }

  // Meanwhile it fetches what comes next from afar. That is the filter, unless the filter stays in
  // the cache: then it is this block's outputs, the next block's inputs, and any mask.
  void multiply(std::int64_t first_tile, std::int64_t tiles, const P* inputs, const P* filter,
                std::int64_t columns, T* products, bool is_last) const {
    const std::int64_t bytes = filter_point_ * std::int64_t{sizeof(P)};
    const std::int64_t steps = panels_.steps(tiles, columns, in_);
    const bool is_far = filter_bytes() > core_cache_bytes() / 2;
    const std::int64_t next_tiles = std::min(tiles, tiles_.count() - first_tile - tiles);
    const std::int64_t turn = winograd_points / (mask_.defined() ? 3 : 2);  // points for each
    const WinogradTiles::Stretch outputs = tiles_.output_stretch(first_tile, tiles);
    Lookahead next;
    for (std::int64_t point = 0; point < winograd_points; ++point) {
      if (is_far) {
        next = {filter + (point + 1) * filter_point_, 1, bytes, bytes, steps};
      } else if (point == 0 && is_last) {
        next = lookahead_of(outputs, conv_.y.data<T>(), out_, turn * steps);
      } else if (point == turn && is_last && next_tiles > 0) {
        next = lookahead_of(tiles_.input_stretch(first_tile + tiles, next_tiles), conv_.x.data<T>(),
                            in_, turn * steps);
      } else if (point == 2 * turn && is_last) {
        next = lookahead_of(outputs, mask_.data<T>(), out_, turn * steps);
      }
      panels_.multiply({.c = products + point * product_point_,
                        .c_stride = strip_,
                        .a = {inputs + point * input_point_, input_row_, 1},
                        .b = {filter + point * filter_point_, columns, 0},
                        .rows = tiles,
                        .columns = columns,
                        .depth = in_,
                        .lookahead = &next});
    }
  }

  void activate(const Cells<T>& pixels, std::int64_t channels) const {
    const int side = static_cast<int>(7 - side_);
    const int columns = std::min(std::countr_one(pixels.columns), side);
    for (int i = 0; i < side && pixels.has(i, 0); ++i) {
      finish_rows<T>(pixels.at(i, 0), out_, columns, channels, nullptr, conv_.activation);
    }
  }

  Conv conv_;
  bool reversed_, accumulate_;
  Tensor mask_;
  int threads_;
  WinogradTiles tiles_;
  std::int64_t side_, in_, out_;
  Panels<P> panels_ = Panels<P>::get();
  WinogradOperands<P> operands_;
  WinogradTransforms<T> transforms_ = WinogradTransforms<T>::get(side_);

  std::int64_t strip_;  // output channels in hand at a time: one panel
  std::int64_t block_tiles_, parts_ = 1;
  std::int64_t input_row_, input_point_, filter_point_, product_point_;  // strides
  Scratch::Array<P> filter_, inputs_;
  Scratch::Array<T> products_;
};

}  // namespace

std::unique_ptr<Pass> by_winograd(const Conv& conv, Setting setting) {
  return make_pass<Winograd>(conv.y.dtype(), setting, conv, /*gradient=*/nullptr);
}

// The input's gradient is the convolution of dy with the reversed filter.
std::unique_ptr<Pass> by_winograd(const ConvInputGradient& gradient, Setting setting) {
  Conv conv{.shape = gradient.shape, .y = gradient.dx, .x = gradient.dy, .filter = gradient.filter};
  std::swap(conv.shape.in_channels, conv.shape.out_channels);
  for (WindowAxis* axis : {&conv.shape.window.rows, &conv.shape.window.columns}) {
    std::swap(axis->in, axis->out);
    axis->padding = axis->size - 1 - axis->padding;
  }
  return make_pass<Winograd>(conv.y.dtype(), setting, conv, &gradient);
}

}  // namespace reel::kernels::cpu
