#include "reel/kernels/elementwise.h"
#include "reel/kernels/fused.h"

#include "cuda/gemm/blas.h"
#include "cuda/gemm/epilogue.h"
#include "cuda/gemm/tiles.cuh"
#include "cuda/runtime/activation.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T, int Size>
__global__ void bias_and_activate(T* out, std::int64_t count, const T* bias, std::int64_t columns,
                                  Activation activation) {
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> z = load<Size>(out + i);
    const Pack<T, Size> shift = bias ? load<Size>(bias + i % columns) : Pack<T, Size>{};
    for (int j = 0; j < Size; ++j) {
      z.values[j] = activate(activation, z.values[j] + shift.values[j]);
    }
    store(out + i, z);
  }
}

template <class T, int Size>
__global__ void bias_and_activate_with_slope(T* out, T* slope, std::int64_t count, const T* bias,
                                             std::int64_t columns, Activation activation) {
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> z = load<Size>(out + i);
    Pack<T, Size> slopes;
    const Pack<T, Size> shift = bias ? load<Size>(bias + i % columns) : Pack<T, Size>{};
    visit_sloped(activation, [&](auto function) {
      for (int j = 0; j < Size; ++j) {
        slopes.values[j] = function.derivative(z.values[j] + shift.values[j]);
        z.values[j] = function(z.values[j] + shift.values[j]);
      }
    });
    store(out + i, z);
    if (slope != nullptr) store(slope + i, slopes);
  }
}

/// Of the last two dimensions, which are is_row_major().
template <class T>
Lines<T> rows_of(const Tensor& matrix) {
  return {matrix.data<T>(), matrix.size(-2), matrix.size(-1), matrix.stride(-2)};
}

/// A small linear layer is one launch of our own, where cuBLAS would need an epilogue after it.
bool is_small_layer(const Gemm& gemm) {
  return (gemm.bias.defined() || gemm.activation != Activation::none) &&
         !keeps_slope(gemm.activation) && gemm.out.size(0) == 1 &&
         is_small_gemm(gemm.out.size(1), gemm.out.size(2), gemm.a.size(2)) &&
         is_row_major(gemm.a) && is_row_major(gemm.b.transpose(1, 2));
}

void run_small_layer(const Cuda& cuda, const Gemm& gemm) {
  visit_floating(gemm.out.dtype(), [&]<class T>(T) {
    const Lines<T> x = rows_of<T>(gemm.a);
    const Lines<T> weight = rows_of<T>(gemm.b.transpose(1, 2));
    const TileGemm<T> product{.out = gemm.out.data<T>(),
                              .rows = x.count,
                              .columns = weight.count,
                              .depth = x.length,
                              .bias = gemm.bias.data<T>(),
                              .activation = gemm.activation};
    multiply_tiles(cuda, product, x, weight);
  });
}

template <class T>
Matrices<T> matrices_of(const Tensor& tensor) {
  return {.data = tensor.data<T>(),
          .batch = tensor.size(0),
          .rows = tensor.size(1),
          .columns = tensor.size(2),
          .batch_stride = tensor.stride(0),
          .row_stride = tensor.stride(1),
          .column_stride = tensor.stride(2)};
}

}  // namespace

void gpu::apply_epilogue(const Cuda& cuda, const Tensor& out, const Tensor& bias,
                         Activation activation, const Tensor& slope) {
  if (!bias.defined() && activation == Activation::none) return;
  const std::int64_t columns = bias.defined() ? bias.numel() : out.numel();
  visit_packs(columns, {out, bias, slope}, [&]<class T, int Size>(Pack<T, Size>) {
    if (keeps_slope(activation)) {
      return start(cuda, bias_and_activate_with_slope<T, Size>, thread_for_each(out.numel() / Size),
                   out.data<T>(), slope.data<T>(), out.numel(), bias.data<T>(), columns,
                   activation);
    }
    start(cuda, bias_and_activate<T, Size>, thread_for_each(out.numel() / Size), out.data<T>(),
          out.numel(), bias.data<T>(), columns, activation);
  });
}

void run(const Cuda& cuda, const LinearGradients& linear) {
  visit_floating(linear.dz.dtype(), [&]<class T>(T) {
    const Lines<T> dz = rows_of<T>(linear.dz);
    const Lines<T> x = rows_of<T>(linear.x);
    const TileGemm<T> product{.out = linear.dweight.data<T>(),
                              .rows = dz.length,
                              .columns = x.length,
                              .depth = x.count,
                              .accumulate = linear.accumulate_weight,
                              .row_sums = linear.dbias.data<T>(),
                              .accumulate_row_sums = linear.accumulate_bias};
    multiply_tiles(cuda, product, Transposed<Lines<T>>{dz}, Transposed<Lines<T>>{x});
  });
}

void run(const Cuda& cuda, const Gemm& gemm) {
  if (gemm.out.numel() == 0) return;
  if (is_small_layer(gemm)) return run_small_layer(cuda, gemm);
  if (gemm.a.size(2) > 0) {
    visit_floating(gemm.out.dtype(), [&]<class T>(T) {
      multiply(cuda, matrices_of<T>(gemm.out), matrices_of<T>(gemm.a), matrices_of<T>(gemm.b),
               gemm.accumulate);
    });
  } else if (!gemm.accumulate) {
    run(cuda, Fill{gemm.out, 0});
  }
  apply_epilogue(cuda, gemm.out, gemm.bias, gemm.activation, gemm.slope);
}

}  // namespace reel::kernels
