#pragma once

#include "reel/kernels/activation.h"
#include "reel/kernels/launch.h"

namespace reel::kernels {

/// out = activation(a b + bias), or out += a b with neither. Each matrix is_gemm_operand().
/// The batch stride of `a` or `b` may be 0.
struct Gemm {
  Tensor out;   // [batch, m, n]
  Tensor a;     // [batch, m, k]
  Tensor b;     // [batch, k, n]
  Tensor bias;  // [n], contiguous, or undefined; with a bias or an activation, out is contiguous
  Activation activation = Activation::none;
  bool accumulate = false;
};
void run(const Cpu&, const Gemm&);
void run(const Cuda&, const Gemm&);
std::int64_t workspace_bytes(const Cpu&, const Gemm&);

/// In the last two dimensions, rows are runs in memory that do not overlap.
inline bool is_row_major(const Tensor& matrix) {
  return (matrix.size(-1) <= 1 || matrix.stride(-1) == 1) &&
         (matrix.size(-2) <= 1 || matrix.stride(-2) >= matrix.size(-1));
}

inline bool is_gemm_operand(const Tensor& matrix) {
  return is_row_major(matrix) || is_row_major(matrix.transpose(-1, -2));
}

}  // namespace reel::kernels
