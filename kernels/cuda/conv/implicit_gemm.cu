//     y = patches(x) filter     dfilter = patches(x)' dy     dx = patches(dy) taps(filter)'
#include <initializer_list>

#include "cuda/conv/methods.h"
#include "cuda/conv/sweep.cuh"
#include "cuda/gemm/add_rows.h"
#include "cuda/gemm/product.cuh"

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

int filter_parts(const ConvShape& shape) {
  const Sweep sweep(shape);
  return parts_for(shape.window.taps() * sweep.depth(), sweep.width(), shape.window.out_pixels(),
                   shape.groups);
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

std::int64_t workspace_bytes(const ConvFilterGradient& conv) {
  const int parts = filter_parts(conv.shape);
  return parts == 1 ? 0 : parts * conv.dfilter.numel() * size_of(conv.dy.dtype());
}

// The parts are megabytes, too much for the last block of a tile to add up alone.
void convolve(const Cuda& cuda, const ConvFilterGradient& conv) {
  const Sweep sweep(conv.shape);
  const int parts = filter_parts(conv.shape);
  visit_channels(
      conv.shape, {conv.dfilter, conv.dy, conv.x}, [&]<class T, int Size>(Pack<T, Size>) {
        const auto patches = sweep.patches<T, Size>(conv.x);
        const Output<T, Size> out{
            .data = parts == 1 ? conv.dfilter.data<T>() : reinterpret_cast<T*>(cuda.workspace),
            .starts = Digits(conv.shape.out_channels),
            .rows = patches.length,
            .columns = sweep.width(),
            .accumulate = parts == 1 && conv.accumulate};
        start_product(cuda,
                      Product<T, Size, Transposed<Patches<T, Size>>, Transposed<Lines<T, Size>>>{
                          .a = {patches},
                          .b = by_output_channel<T, Size>(conv.dy, patches.count, conv.shape),
                          .out = out,
                          .depth = patches.count,
                          .groups = sweep.groups(),
                          .a_step = sweep.depth(),
                          .b_step = sweep.width(),
                          .parts = parts});
      });
  if (parts > 1) add_rows_of_workspace(cuda, conv.dfilter, parts, conv.accumulate);
}

}  // namespace reel::kernels::gpu::implicit
