#pragma once

#include <algorithm>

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
  Tensor slope = {};  // if defined, it gets that of an activation which keeps_slope(); like out
};
bool rounds(const Cpu&, const Gemm&);
void run(const Cpu&, const Gemm&);
void run(const Cuda&, const Gemm&);
std::int64_t workspace_bytes(const Cpu&, const Gemm&);
std::int64_t workspace_bytes(const Cuda&, const Gemm&);

/// Along `inner`, elements are runs in memory, which do not overlap along `outer`.
inline bool has_runs(const Tensor& tensor, int outer, int inner) {
  const Shape& sizes = tensor.shape();
  const Strides& strides = tensor.strides();
  return (sizes[inner] <= 1 || strides[inner] == 1) &&
         (sizes[outer] <= 1 || strides[outer] >= sizes[inner]);
}

/// Of the last two dimensions.
inline bool is_row_major(const Tensor& matrix) {
  return has_runs(matrix, matrix.dim() - 2, matrix.dim() - 1);
}

inline bool is_gemm_operand(const Tensor& matrix) {
  return is_row_major(matrix) || has_runs(matrix, matrix.dim() - 1, matrix.dim() - 2);
}

/// Whether a gradient [m, k] x [k, n] is worth keeping as its factors: they are smaller, and it is
/// large.
constexpr bool suits_factors(std::int64_t m, std::int64_t n, std::int64_t k) {
  return k >= 1 && k <= 384 && std::min(m, n) >= 256 && m * n >= 1 << 19 && k * (m + n) < m * n;
}

}  // namespace reel::kernels
