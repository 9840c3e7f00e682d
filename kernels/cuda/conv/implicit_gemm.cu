//     y = patches(x) filter     dfilter = patches(x)' dy     dx = patches(dy) taps(filter)'
#include <initializer_list>

#include "cuda/conv/methods.h"
#include "cuda/conv/sweep.cuh"
#include "cuda/gemm/split_k.cuh"

namespace reel::kernels::gpu::implicit {
namespace {

template <class Body>
void visit_channels(const ConvShape& shape, std::initializer_list<Tensor> tensors,
                    const Body& body) {
  const auto is_aligned = [](const Tensor& tensor) { return is_pack_aligned(tensor.raw_data()); };
  const std::int64_t quads = quad_size * shape.groups;
  visit_operands(tensors.begin()->dtype(),
                 shape.in_channels % quads == 0 && shape.out_channels % quads == 0 &&
                     std::all_of(tensors.begin(), tensors.end(), is_aligned),
                 body);
}

/// The first group's columns of a matrix with a column for each output channel.
template <class T, int Size>
Transposed<Lines<T, Size>> by_output_channel(const Tensor& tensor, int rows,
                                             const ConvShape& shape) {
  return {{tensor.data<T>(), rows, int(shape.out_channels / shape.groups),
           unsigned(shape.out_channels)}};
}

template <class T, int Size>
using FilterProduct =
    Product<T, Size, Transposed<WithOnes<Patches<T, Size>>>, Transposed<Lines<T, Size>>>;

/// The bias is the row after the filter's last.
template <Precision Rounding, class Tile, class T, int Size>
__global__ void __launch_bounds__(Tile::threads, least_blocks<Tile, Size>)
    filter_gradients(FilterProduct<T, Size> product, Output<T, 1> dbias, SplitK<T, Tile> split) {
  __shared__ Slabs<EngineFor<T, Rounding, Tile>> slabs;
  const auto place = split.order.of_this_block();
  const Output<T, Size>& dfilter = product.out;
  product.a.first = place.group * product.a_step;
  product.b.first = place.group * product.b_step;
  const TileJob job{.top = place.top,
                    .left = place.left,
                    .rows = dfilter.rows + dbias.rows,
                    .columns = dfilter.columns,
                    .first = place.part * split.part_depth,
                    .stop = std::min((place.part + 1) * split.part_depth, product.depth)};
  const auto write = [&](int row, int column, const Quad<T>& sums) {
    dfilter.without_epilogue().write(row, column, sums, place.group);
    if (row == dfilter.rows) dbias.without_epilogue().write(0, column, sums, place.group);
  };
  multiply_tile(slabs, product.a, product.b, job, [&](int row, int column, const Quad<T>& sums) {
    split.parts == 1 ? write(row, column, sums) : split.leave(row, column, sums);
  });
  split.add_up(job, place.part, write);
}

/// Calls body(SplitK) for operands in packs of `Size`.
template <class T, int Size, class Body>
void visit_split(const Cuda& cuda, const ConvGradients& conv, const Body& body) {
  const Sweep sweep(conv.shape);
  const int rows = int(conv.shape.window.taps()) * sweep.depth() + int{conv.dbias.defined()};
  const int depth = int(conv.shape.window.out_pixels());
  const std::int64_t most_parts =
      std::max<std::int64_t>(depth / CudaTuning::current().split_depth, 1);
  visit_tile<Size>(rows, sweep.width(), sweep.groups() * most_parts, [&]<class Tile>(Tile) {
    body(SplitK<T, Tile>(cuda, {rows, sweep.width(), sweep.groups()}, depth));
  });
}

}  // namespace

void convolve(const Cuda& cuda, const Conv& conv) {
  const Sweep sweep(conv.shape);
  visit_channels(
      conv.shape, {conv.y, conv.x, conv.filter, conv.bias}, [&]<class T, int Size>(Pack<T, Size>) {
        const auto patches = sweep.patches<T, Size>(conv.x);
        start_product(cuda,
                      Product<T, Size, Patches<T, Size>, Transposed<Lines<T, Size>>>{
                          .a = patches,
                          .b = by_output_channel<T, Size>(conv.filter, patches.length, conv.shape),
                          .out = sweep.output<T, Size>(conv),
                          .depth = patches.length,
                          .groups = sweep.groups(),
                          .a_step = sweep.depth(),
                          .b_step = sweep.width()});
      });
}

void convolve(const Cuda& cuda, const ConvInputGradient& conv) {
  visit_channels(conv.shape, {conv.dx, conv.dy, conv.filter, conv.mask},
                 [&]<class T, int Size>(Pack<T, Size>) {
                   Sweep::for_each_backwards(conv.shape, [&](const Sweep& sweep) {
                     const auto patches = sweep.patches<T, Size>(conv.dy);
                     start_product(
                         cuda, Product<T, Size, Patches<T, Size>, Taps<T, Size>>{
                                   .a = patches,
                                   .b = {conv.filter.data<T>(), sweep.width(), patches.length,
                                         unsigned(conv.shape.out_channels), sweep.filter_taps()},
                                   .out = sweep.output<T, Size>(conv),
                                   .depth = patches.length,
                                   .groups = sweep.groups(),
                                   .a_step = sweep.depth(),
                                   .b_step = sweep.depth()});
                   });
                 });
}

// A dry run has no addresses, so this serves operands in quads or not.
std::int64_t workspace_bytes(const ConvGradients& conv) {
  std::int64_t most = 0;
  for (const bool in_quads : {false, true}) {
    visit_operands(conv.dy.dtype(), in_quads, [&]<class T, int Size>(Pack<T, Size>) {
      visit_split<T, Size>(
          {}, conv, [&](const auto& split) { most = std::max(most, split.workspace_bytes()); });
    });
  }
  return most;
}

void convolve(const Cuda& cuda, const ConvGradients& conv) {
  const Sweep sweep(conv.shape);
  visit_channels(
      conv.shape, {conv.dfilter, conv.dy, conv.x}, [&]<class T, int Size>(Pack<T, Size>) {
        const auto patches = sweep.patches<T, Size>(conv.x);
        const FilterProduct<T, Size> product{
            .a = {{patches}},
            .b = by_output_channel<T, Size>(conv.dy, patches.count, conv.shape),
            .out = {.data = conv.dfilter.data<T>(),
                    .starts = Digits(conv.shape.out_channels),
                    .rows = patches.length,
                    .columns = sweep.width(),
                    .accumulate = conv.accumulate},
            .depth = patches.count,
            .groups = sweep.groups(),
            .a_step = sweep.depth(),
            .b_step = sweep.width()};
        const Output<T, 1> dbias{.data = conv.dbias.data<T>(),
                                 .starts = Digits(1),
                                 .rows = int{conv.dbias.defined()},
                                 .columns = sweep.width(),
                                 .accumulate = conv.accumulate_bias};
        visit_precision<T>([&]<Precision Rounding>(std::integral_constant<Precision, Rounding>) {
          visit_split<T, Size>(cuda, conv, [&]<class Tile>(const SplitK<T, Tile>& split) {
            start(cuda, filter_gradients<Rounding, Tile, T, Size>, split.grid(), product, dbias,
                  split);
          });
        });
      });
}

}  // namespace reel::kernels::gpu::implicit
