// The filter's gradient by Winograd: at each of the 36 points, the transformed inputs times the
// transformed dy, summed over the tiles. A task takes a slice of the tiles and a range of output
// channels, and all that it transforms stays with its thread.
#include <algorithm>

#include "cpu/conv/filter_slices.h"
#include "cpu/conv/methods.h"
#include "cpu/conv/winograd_operands.h"
#include "cpu/conv/winograd_tiles.h"
#include "cpu/gemm/panels.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {
namespace {

template <class P>
class WinogradFilterGradient final : public Pass {
  using T = Scalar<P>;
  // Tiles that are summed before the result is transformed back.
  static constexpr std::int64_t most_chunk_tiles = 128 * step_terms<P>;

 public:
  WinogradFilterGradient(const ConvFilterGradient& gradient, int threads)
      : gradient_(gradient),
        threads_(threads),
        tiles_(gradient.shape.window),
        side_(gradient.shape.window.rows.size),
        in_(gradient.shape.in_channels),
        out_(gradient.shape.out_channels),
        slices_(gradient, tiles_.count(), most_chunk_tiles, /*least=*/1, scratch) {
    // Each further range transforms the inputs again, so there are only as many as threads need.
    const std::int64_t ranges = ceil_div(threads, slices_.count());
    range_channels_ = round_up(ceil_div(out_, ranges), panels_.width);
    chunk_tiles_ = even_block(slices_.longest(), most_chunk_tiles, step_terms<P>);
    strip_ = panels_.padded(std::min(out_, panels_.width));
    input_row_ = spread_stride<P>(in_);
    input_point_ = spread_stride<P>(steps_in<P>(chunk_tiles_) * input_row_);
    dy_point_ = spread_stride<P>(steps_in<P>(chunk_tiles_) * strip_);
    sum_point_ = spread_stride<T>(in_ * strip_);
    const std::int64_t workers =
        workers_for(threads, slices_.count() * ceil_div(out_, panels_.width));
    const std::int64_t most_steps = steps_in<P>(std::min(tiles_.count(), most_chunk_tiles));
    inputs_ = scratch.add<P>(winograd_points * spread_stride<P>(most_steps * input_row_), workers);
    dys_ = scratch.add<P>(winograd_points * spread_stride<P>(most_steps * strip_), workers);
    sums_ = scratch.add<T>(winograd_points * sum_point_, workers);
  }

  void run(std::byte* workspace) const override {
    const std::int64_t ranges = ceil_div(out_, range_channels_);
    parallel_for(threads_, slices_.count() * ranges, [&](std::int64_t task, int worker) {
      const auto slice = slices_.at(task / ranges, workspace);
      const std::int64_t first_out = task % ranges * range_channels_;
      const std::int64_t end_out = std::min(first_out + range_channels_, out_);
      for (std::int64_t first = slice.begin; first < slice.end; first += chunk_tiles_) {
        const Chunk chunk{.first = first,
                          .tiles = std::min(chunk_tiles_, slice.end - first),
                          .inputs = inputs_.in(workspace, worker),
                          .dys = dys_.in(workspace, worker),
                          .sums = sums_.in(workspace, worker)};
        transform_inputs(chunk);
        for (std::int64_t out = first_out; out < end_out; out += strip_) {
          const std::int64_t count = std::min(strip_, end_out - out);
          transform_dy(chunk, out, count);
          multiply(chunk, count, out + count == end_out);
          transform_back(chunk, out, count, slice.sum, slice.accumulate || first > slice.begin);
        }
      }
    });
    slices_.add_up(threads_, workspace);
  }

 private:
  struct Chunk {
    std::int64_t first, tiles;
    P* inputs;  // [point][step of tiles][in]
    P* dys;     // [point][step of tiles][strip]
    T* sums;    // [point][in][strip]
  };

  // The cells of each of the chunk's tiles, into steps that lie `step_stride` apart.
  template <class CellsAt>
  void transform(const Chunk& chunk, WinogradTransforms<T>::ToPoints to_points,
                 std::int64_t channels, Points<P> points, std::int64_t step_stride,
                 const CellsAt& cells_at) const {
    Cells<const T> step[step_terms<P>];
    tiles_.for_each(chunk.first, chunk.tiles, [&](std::int64_t t, WinogradTiles::Place place) {
      const std::int64_t term = t % step_terms<P>;
      step[term] = cells_at(place);
      if (term + 1 < step_terms<P> && t + 1 < chunk.tiles) return;
      operands_.across(to_points, step, term + 1, channels, points);
      points.data += step_stride;
    });
  }

  void transform_inputs(const Chunk& chunk) const {
    const T* x = gradient_.x.data<T>();
    transform(chunk, transforms_.input, in_, {chunk.inputs, input_point_}, input_row_,
              [&](WinogradTiles::Place place) { return tiles_.inputs(place, x, in_); });
  }

  void transform_dy(const Chunk& chunk, std::int64_t first_out, std::int64_t count) const {
    const T* dy = gradient_.dy.data<T>();
    transform(chunk, transforms_.output_adjoint, count, {chunk.dys, dy_point_}, strip_,
              [&](WinogradTiles::Place place) {
                return tiles_.outputs(place, dy, out_).from_channel(first_out);
              });
  }

  // The last strip's product also fetches the next chunk's pixels, as far as the cache holds them.
  void multiply(const Chunk& chunk, std::int64_t count, bool is_last) const {
    const std::int64_t first = chunk.first + chunk.tiles;
    const std::int64_t tiles = std::min(chunk.tiles, tiles_.count() - first);
    const std::int64_t bytes = tiles * (7 - side_) * (7 - side_) * (in_ + out_) * sizeof(T);
    const bool fetches = is_last && tiles > 0 && bytes <= core_cache_bytes() / 2;
    constexpr std::int64_t half = winograd_points / 2;
    const std::int64_t steps = half * panels_.steps(in_, count, chunk.tiles);
    Lookahead next;
    for (std::int64_t point = 0; point < winograd_points; ++point) {
      if (fetches && point == 0) {
        next =
            lookahead_of(tiles_.output_stretch(first, tiles), gradient_.dy.data<T>(), out_, steps);
      } else if (fetches && point == half) {
        next = lookahead_of(tiles_.input_stretch(first, tiles), gradient_.x.data<T>(), in_, steps);
      }
      panels_.multiply({.c = chunk.sums + point * sum_point_,
                        .c_stride = strip_,
                        .a = {chunk.inputs + point * input_point_, 1, input_row_},
                        .b = {chunk.dys + point * dy_point_, strip_, 0},
                        .rows = in_,
                        .columns = round_up(count, panels_.lanes),
                        .depth = chunk.tiles,
                        .lookahead = &next});
    }
  }

  void transform_back(const Chunk& chunk, std::int64_t first_out, std::int64_t count, T* dfilter,
                      bool accumulate) const {
    for (std::int64_t channel = 0; channel < in_; ++channel) {
      const Cells<T> taps{dfilter, channel * out_ + first_out, side_ * in_ * out_, in_ * out_};
      transforms_.filter_adjoint({chunk.sums + channel * strip_, sum_point_}, count, taps,
                                 {.accumulate = accumulate});
    }
  }

  ConvFilterGradient gradient_;
  int threads_;
  WinogradTiles tiles_;
  std::int64_t side_, in_, out_;
  FilterSlices<T> slices_;
  Panels<P> panels_ = Panels<P>::get();
  WinogradOperands<P> operands_;
  WinogradTransforms<T> transforms_ = WinogradTransforms<T>::get(side_);

  std::int64_t range_channels_, chunk_tiles_, strip_;
  std::int64_t input_row_, input_point_, dy_point_, sum_point_;  // strides
  Scratch::Array<P> inputs_, dys_;
  Scratch::Array<T> sums_;
};

}  // namespace

std::unique_ptr<Pass> by_winograd(const ConvFilterGradient& gradient, Setting setting) {
  return make_pass<WinogradFilterGradient>(gradient.dy.dtype(), setting, gradient);
}

}  // namespace reel::kernels::cpu
