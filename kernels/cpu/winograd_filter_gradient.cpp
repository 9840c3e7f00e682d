// The filter's gradient by Winograd: at each of the 36 points, the transformed inputs times the
// transformed dy, summed over the tiles. Tiles go a chunk at a time and threads share out the
// points, so the sums run in one order at any thread count and need no partial copies.
#include <algorithm>

#include "cpu/convolution_methods.h"
#include "cpu/panels.h"
#include "cpu/parallel.h"
#include "cpu/winograd_tiles.h"

namespace reel::kernels::cpu {
namespace {

constexpr std::int64_t most_chunk_tiles = 128;
constexpr std::int64_t task_tiles = 8;

template <class T>
class WinogradFilterGradient final : public Pass {
 public:
  WinogradFilterGradient(const ConvFilterGradient& gradient, int threads)
      : gradient_(gradient),
        threads_(threads),
        tiles_(gradient.shape.window),
        in_(gradient.shape.in_channels),
        out_(gradient.shape.out_channels),
        chunk_tiles_(even_block(tiles_.count(), most_chunk_tiles)),
        input_row_(spread_stride<T>(in_)),
        input_point_(spread_stride<T>(chunk_tiles_ * input_row_)),
        dy_point_(spread_stride<T>(chunk_tiles_ * round_up(out_, panels_.width))),
        sum_row_(round_up(out_, panels_.lanes)),
        sum_point_(spread_stride<T>(in_ * sum_row_)),
        inputs_(scratch.add<T>(winograd_points * input_point_)),
        dys_(scratch.add<T>(winograd_points * dy_point_)),
        sums_(scratch.add<T>(winograd_points * sum_point_)) {}

  void run(std::byte* workspace) const override {
    T* inputs = inputs_.in(workspace);  // [point][tile][in]
    T* dys = dys_.in(workspace);        // [point][panel][tile][width]
    T* sums = sums_.in(workspace);      // [point][in][out]
    for (std::int64_t first = 0; first < tiles_.count(); first += chunk_tiles_) {
      const std::int64_t tiles = std::min(chunk_tiles_, tiles_.count() - first);
      transform_chunk(first, tiles, inputs, dys);
      parallel_for(threads_, winograd_points, [&](std::int64_t point, int) {
        panels_.multiply({.c = sums + point * sum_point_,
                          .c_stride = sum_row_,
                          .a = {inputs + point * input_point_, 1, input_row_},
                          .panels = dys + point * dy_point_,
                          .rows = in_,
                          .columns = sum_row_,
                          .depth = tiles,
                          .accumulate = first > 0});
      });
    }
    transform_back(sums);
  }

 private:
  void transform_chunk(std::int64_t first_tile, std::int64_t tiles, T* inputs, T* dys) const {
    const T* x = gradient_.x.data<T>();
    const T* dy = gradient_.dy.data<T>();
    parallel_for(threads_, ceil_div(tiles, task_tiles), [&](std::int64_t task, int) {
      for (std::int64_t t = task * task_tiles; t < std::min(tiles, (task + 1) * task_tiles); ++t) {
        transforms_.input(tiles_.inputs(first_tile + t, x, in_), 0, in_, inputs + t * input_row_,
                          input_point_);
        const Cells<const T> pixels = tiles_.outputs(first_tile + t, dy, out_);
        for (std::int64_t first = 0; first < out_; first += panels_.width) {
          transforms_.output_adjoint(pixels, first, std::min(panels_.width, out_ - first),
                                     dys + first * tiles + t * panels_.width, dy_point_);
        }
      }
    });
  }

  void transform_back(const T* sums) const {
    T* dfilter = gradient_.dfilter.data<T>();
    parallel_ranges(threads_, in_, 9 * out_, [&](std::int64_t channel, std::int64_t end) {
      for (; channel < end; ++channel) {
        Cells<T> taps{};
        for (int tap = 0; tap < 9; ++tap) taps[tap] = dfilter + (tap * in_ + channel) * out_;
        transforms_.filter_adjoint(sums + channel * sum_row_, sum_point_, taps, 0, out_,
                                   gradient_.accumulate);
      }
    });
  }

  ConvFilterGradient gradient_;
  int threads_;
  WinogradTiles tiles_;
  std::int64_t in_, out_;
  Panels<T> panels_ = Panels<T>::get();
  WinogradTransforms<T> transforms_ = WinogradTransforms<T>::get();

  std::int64_t chunk_tiles_;
  std::int64_t input_row_, input_point_, dy_point_, sum_row_, sum_point_;  // strides
  Scratch::Array<T> inputs_, dys_, sums_;
};

}  // namespace

std::unique_ptr<Pass> by_winograd(const ConvFilterGradient& gradient, int threads) {
  return make_pass<WinogradFilterGradient>(gradient.dy.dtype(), gradient, threads);
}

}  // namespace reel::kernels::cpu
