#include "reel/kernels/elementwise.h"
#include "reel/kernels/gemm.h"

#include "cuda/gemm/blas.h"
#include "cuda/gemm/epilogue.h"
#include "cuda/gemm/small_layers.h"
#include "cuda/runtime/activation.cuh"
#include "cuda/runtime/divisor.cuh"
#include "cuda/runtime/grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T, int Size>
__global__ void bias_and_activate(T* out, std::int64_t count, const T* bias,
                                  Divisor<std::int64_t> columns, Activation activation) {
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> z = load<Size>(out + i);
    const Pack<T, Size> shift = bias ? load<Size>(bias + columns.divide(i).rest) : Pack<T, Size>{};
    for (int j = 0; j < Size; ++j) {
      z.values[j] = activate(activation, z.values[j] + shift.values[j]);
    }
    store(out + i, z);
  }
}

template <class T, int Size>
__global__ void bias_and_activate_with_slope(T* out, T* slope, std::int64_t count, const T* bias,
                                             Divisor<std::int64_t> columns, Activation activation) {
  for (const std::int64_t pack : grid_indices(count / Size)) {
    const std::int64_t i = pack * Size;
    Pack<T, Size> z = load<Size>(out + i);
    Pack<T, Size> slopes;
    const Pack<T, Size> shift = bias ? load<Size>(bias + columns.divide(i).rest) : Pack<T, Size>{};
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
  const std::int64_t run = bias.defined() ? bias.numel() : out.numel();
  const Divisor<std::int64_t> columns(run);
  visit_packs(run, {out, bias, slope}, [&]<class T, int Size>(Pack<T, Size>) {
    if (keeps_slope(activation)) {
      return start(cuda, bias_and_activate_with_slope<T, Size>, thread_for_each(out.numel() / Size),
                   out.data<T>(), slope.data<T>(), out.numel(), bias.data<T>(), columns,
                   activation);
    }
    start(cuda, bias_and_activate<T, Size>, thread_for_each(out.numel() / Size), out.data<T>(),
          out.numel(), bias.data<T>(), columns, activation);
  });
}

std::int64_t workspace_bytes(const Cuda&, const Gemm& gemm) {
  const Shape& out = gemm.out.shape();
  if (out.numel() == 0 || is_small_layer(gemm)) return 0;
  return blas_workspace_bytes(gemm.out.dtype(), out[0], out[1], out[2], gemm.a.size(2));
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
