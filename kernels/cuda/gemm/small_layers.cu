// These take about as long as a launch, so rounding would gain nothing.
#include "reel/kernels/fused.h"

#include "cuda/gemm/product.cuh"
#include "cuda/gemm/small_layers.h"

namespace reel::kernels {
namespace {

using namespace gpu;

/// Of the last two dimensions, which are is_row_major().
template <class T, int Size>
Lines<T, Size> lines_of(const Tensor& matrix) {
  check_row_stride(matrix);
  return {matrix.data<T>(), int(matrix.size(-2)), int(matrix.size(-1)),
          unsigned(matrix.stride(-2))};
}

bool is_in_quads(const Tensor& matrix) {
  return is_pack_aligned(matrix.raw_data()) && matrix.size(-1) % quad_size == 0 &&
         matrix.stride(-2) % quad_size == 0;
}

template <class T, int Size>
__global__ void __launch_bounds__(NarrowTile::threads)
    linear_gradients(Output<T, Size> dweight, Output<T, 1> dbias, Transposed<Lines<T, Size>> dz,
                     Transposed<WithOnes<Lines<T, Size>>> x, Divisor<int> across) {
  __shared__ Slabs<FmaEngine<T, NarrowTile>> slabs;
  const auto tile = across.divide(static_cast<int>(blockIdx.x));
  const TileJob job{tile.quotient * NarrowTile::rows,
                    tile.rest * NarrowTile::columns,
                    dweight.rows,
                    x.length + 1,
                    0,
                    x.count};
  multiply_tile(slabs, dz, x, job, [&](int row, int column, const Quad<T>& sums) {
    dweight.without_epilogue().write(row, column, sums);
#pragma unroll
    for (int j = 0; j < quad_size; j += Size) {
      if (column + j == x.length)
        dbias.without_epilogue().write(row, 0, Pack<T, 1>{sums.values[j]});
    }
  });
}

}  // namespace

bool gpu::is_small_layer(const Gemm& gemm) {
  return (gemm.bias.defined() || gemm.activation != Activation::none) &&
         !keeps_slope(gemm.activation) && gemm.out.size(0) == 1 &&
         is_small_gemm(gemm.out.size(1), gemm.out.size(2), gemm.a.size(2)) &&
         is_row_major(gemm.a) && is_row_major(gemm.b.transpose(1, 2));
}

void gpu::run_small_layer(const Cuda& cuda, const Gemm& gemm) {
  const Tensor weight = gemm.b.transpose(1, 2);
  const bool in_quads = is_in_quads(gemm.a) && is_in_quads(weight) && is_in_quads(gemm.out) &&
                        is_pack_aligned(gemm.bias.raw_data());
  visit_operands(gemm.out.dtype(), in_quads, [&]<class T, int Size>(Pack<T, Size>) {
    using Operand = Lines<T, Size>;
    const Operand x = lines_of<T, Size>(gemm.a);
    const Output<T, Size> y{.data = gemm.out.data<T>(),
                            .starts = Digits(weight.size(1)),
                            .rows = x.count,
                            .columns = int(weight.size(1)),
                            .bias = gemm.bias.data<T>(),
                            .activation = gemm.activation};
    start_tiles<Precision::float32, NarrowTile>(
        cuda, Product<T, Size, Operand, Operand>{x, lines_of<T, Size>(weight), y, x.length});
  });
}

void run(const Cuda& cuda, const LinearGradients& linear) {
  const bool in_quads =
      is_in_quads(linear.dz) && is_in_quads(linear.x) && is_in_quads(linear.dweight);
  visit_operands(linear.dz.dtype(), in_quads, [&]<class T, int Size>(Pack<T, Size>) {
    const Transposed<Lines<T, Size>> dz{lines_of<T, Size>(linear.dz)};
    const Transposed<WithOnes<Lines<T, Size>>> x{{lines_of<T, Size>(linear.x)}};
    const Output<T, Size> dweight{.data = linear.dweight.data<T>(),
                                  .starts = Digits(x.length),
                                  .rows = dz.length,
                                  .columns = x.length,
                                  .accumulate = linear.accumulate_weight};
    const Output<T, 1> dbias{.data = linear.dbias.data<T>(),
                             .starts = Digits(1),
                             .rows = dz.length,
                             .columns = 1,
                             .accumulate = linear.accumulate_bias};
    const std::int64_t across = ceil_div(x.length + 1, NarrowTile::columns);
    start(cuda, linear_gradients<T, Size>,
          Grid{across * ceil_div(dz.length, NarrowTile::rows), NarrowTile::threads}, dweight, dbias,
          dz, x, Divisor<int>(across));
  });
}

}  // namespace reel::kernels
