#include "reel/core/visit_dtype.h"
#include "reel/kernels/elementwise.h"
#include "reel/kernels/gemm.h"

#include "activation.cuh"
#include "blas.h"
#include "epilogue.h"
#include "grid.cuh"

namespace reel::kernels {
namespace {

using namespace gpu;

template <class T>
__global__ void bias_and_activate(T* out, std::int64_t count, const T* bias, std::int64_t columns,
                                  Activation activation) {
  for (const std::int64_t i : grid_indices(count)) {
    out[i] = activate(activation, bias ? out[i] + bias[i % columns] : out[i]);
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
                         Activation activation) {
  if (!bias.defined() && activation == Activation::none) return;
  visit_floating(out.dtype(), [&]<class T>(T) {
    start(cuda, bias_and_activate<T>, thread_for_each(out.numel()), out.data<T>(), out.numel(),
          bias.data<T>(), bias.numel(), activation);
  });
}

void run(const Cuda& cuda, const Gemm& gemm) {
  if (gemm.out.numel() == 0) return;
  if (gemm.a.size(2) > 0) {
    visit_floating(gemm.out.dtype(), [&]<class T>(T) {
      multiply(cuda, matrices_of<T>(gemm.out), matrices_of<T>(gemm.a), matrices_of<T>(gemm.b),
               gemm.accumulate);
    });
  } else if (!gemm.accumulate) {
    run(cuda, Fill{gemm.out, 0});
  }
  apply_epilogue(cuda, gemm.out, gemm.bias, gemm.activation);
}

}  // namespace reel::kernels
