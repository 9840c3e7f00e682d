// Linear algebra. Matrices are the last two dimensions; any dimensions before them are a batch.
#pragma once

#include <cstdint>

#include "reel/autograd/ops.h"

namespace reel {

// These run on their operands' device, and have gradients.

/// [n] and [n] give a scalar. PyTorch: torch.*
Var dot(const Var& a, const Var& b);
/// [m] and [n] give [m, n]. PyTorch: torch.*
Var outer(const Var& a, const Var& b);

/// The L2 norm. No square overflows or underflows on the way, and the gradient at zero is zero.
/// PyTorch: torch.linalg.vector_norm
Var norm(const Var& x, const Axes& axes = {}, bool keepdim = false);

/// The sum of each matrix's diagonal. PyTorch: torch.*
Var trace(const Var& x);
/// A view of the elements [i, i + offset] of two dimensions, which become one last dimension.
/// PyTorch: torch.*
Var diagonal(const Var& x, std::int64_t offset = 0, int dim1 = 0, int dim2 = 1);
/// Zeroes what lies above, or for triu below, the elements [i, i + diagonal]. PyTorch: torch.*
Var tril(const Var& x, std::int64_t diagonal = 0);
Var triu(const Var& x, std::int64_t diagonal = 0);

// Factorisations run on the host: a CUDA tensor is copied there, and the result comes back to its
// device. A value that is not finite is an error. So is a matrix that must be regular but is
// singular to the precision of its dtype, and one that must be symmetric but is not.

/// The x of a x = b, for a [..., n, n]. `b` is vectors, [n] or a's shape without its last
/// dimension, or else matrices [..., n, k]. Batches broadcast. PyTorch: torch.linalg.*
Var solve(const Var& a, const Var& b);
/// Of a [..., n, n]. PyTorch: torch.linalg.inv
Var inverse(const Var& a);

/// The determinant [...]. It takes a singular matrix too, but has no gradient there.
/// PyTorch: torch.linalg.det
Var det(const Var& a);
/// The determinant must be positive; it may be too large or too small for the dtype.
/// PyTorch: torch.logdet, which gives NaN for a negative one
Var logdet(const Var& a);

/// A determinant as sign * exp(logabsdet).
struct SignedLogDet {
  Tensor sign;  ///< 1 or -1
  Var logabsdet;
};
/// For a determinant of either sign. PyTorch: torch.linalg.*
SignedLogDet slogdet(const Var& a);

/// The lower triangular L with L L' = a, for a symmetric positive definite `a`.
/// PyTorch: torch.linalg.*
Var cholesky(const Var& a);

// These have no gradient: a backward pass that reaches one is an error.

/// a = eigenvectors diag(eigenvalues) eigenvectors'
struct Eigensystem {
  Var eigenvalues;   ///< [..., n], ascending
  Var eigenvectors;  ///< [..., n, n]: unit columns, whose largest elements are positive
};
/// Of a symmetric matrix. PyTorch: torch.linalg.*
Eigensystem eigh(const Var& a);
Var eigvalsh(const Var& a);

/// The symmetric square root of a positive semi-definite matrix.
Var sqrtm(const Var& a);

/// The Moore-Penrose pseudo-inverse, of any shape and rank. PyTorch: torch.linalg.*
Var pinv(const Var& a);
/// The shortest x that minimises |a x - b|, for a [..., m, n] of any rank; `b` is as for solve().
/// PyTorch: torch.linalg.lstsq(a, b).solution
Var lstsq(const Var& a, const Var& b);

}  // namespace reel
