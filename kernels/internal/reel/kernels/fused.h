// Kernels that do in one launch what others do in several. Most are only for a GPU: there a launch
// costs microseconds, and what one kernel writes the next must fetch from memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "reel/kernels/convolution.h"
#include "reel/kernels/cross_entropy.h"
#include "reel/kernels/gemm.h"
#include "reel/kernels/sum.h"
#include "reel/kernels/tuning.h"

namespace reel::kernels {

inline bool has_fused_kernels(Device device) { return device.is_cuda(); }

/// Like launch(), for a device that has_fused_kernels().
template <class Kernel>
void launch_fused(Device device, [[maybe_unused]] const Kernel& kernel) {
  const detail::Launch scope(device, typeid(Kernel));
  [[maybe_unused]] const Cuda cuda = scope.enter_cuda();
  if constexpr (REEL_HAS_CUDA) scope.run_on(cuda, kernel);
}

/// dz = `sum.in` taken back through the activation that gave y; then the Sum of dz.
struct SumThroughActivation {
  Sum sum;
  Activation activation = Activation::none;
  Tensor y = {}, dz = {};  // they lie in memory as `sum.in` does
};
void run(const Cuda&, const SumThroughActivation&);
std::int64_t workspace_bytes(const Cuda&, const SumThroughActivation&);

/// Whether a product of [m, k] and [k, n] takes about as long as a launch, and is not empty.
inline bool is_small_gemm(std::int64_t m, std::int64_t n, std::int64_t k) {
  const CudaTuning& tuning = CudaTuning::current();
  return m > 0 && n > 0 && k > 0 && k <= tuning.small_gemm_depth &&
         m * n <= tuning.small_gemm_terms / k;
}

/// dweight = dz^T x, and dbias = the sums down the columns of dz, for a small product.
struct LinearGradients {
  Tensor dweight, dbias;  // [out, in] and [out], contiguous
  Tensor dz, x;           // [rows, out] and [rows, in], each is_row_major()
  bool accumulate_weight, accumulate_bias;
};
void run(const Cuda&, const LinearGradients&);

inline bool is_depthwise(const ConvShape& shape) {
  return shape.groups > 1 && shape.in_channels == shape.groups &&
         shape.out_channels == shape.groups;
}

/// A wide 1x1 convolution is a plain large product, which cuBLAS does best.
inline bool is_plain_product(const ConvShape& shape) {
  const auto reads_in_place = [](const WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.padding == 0;
  };
  return reads_in_place(shape.window.rows) && reads_in_place(shape.window.columns) &&
         shape.groups == 1 && shape.window.out_pixels() > 0 &&
         std::min(shape.in_channels, shape.out_channels) >=
             CudaTuning::current().pointwise_blas_channels;
}

inline bool is_implicit_gemm(const ConvShape& shape) {
  return shape.window.batch > 0 && !is_depthwise(shape) && !is_plain_product(shape);
}

/// Also dbias = the sums of dy by channel, if it is defined. For that, the shape
/// is_implicit_gemm().
struct ConvGradients : ConvFilterGradient {
  Tensor dbias = {};
  bool accumulate_bias = false;
};
void run(const Cuda&, const ConvGradients&);
std::int64_t workspace_bytes(const Cuda&, const ConvGradients&);

// For these two, loss = scale * (the sum of the losses), and its gradient is for that `dloss`.
// Neither input is empty.

struct CrossEntropyWithGradient {
  Tensor loss, dlogits;
  double scale, dloss;
  Classification problem;
};
void run(const Cpu&, const CrossEntropyWithGradient&);
void run(const Cuda&, const CrossEntropyWithGradient&);
std::int64_t workspace_bytes(const Cpu&, const CrossEntropyWithGradient&);
std::int64_t workspace_bytes(const Cuda&, const CrossEntropyWithGradient&);

enum class PairLoss : std::uint8_t { squared_error, absolute_error, bce };

struct PairLossWithGradient {
  PairLoss kind;
  Tensor loss;
  Tensor dx, x, target;  // dense, and in one memory order; the CPU can do without dx
  double scale, dloss;
};
void run(const Cpu&, const PairLossWithGradient&);
std::int64_t workspace_bytes(const Cpu&, const PairLossWithGradient&);
void run(const Cuda&, const PairLossWithGradient&);
std::int64_t workspace_bytes(const Cuda&, const PairLossWithGradient&);

}  // namespace reel::kernels
