// Kernels that factorise each matrix of a batch. They exist for the CPU alone, and they throw: an
// error starts with `op`, and names the first matrix at fault. "..." is the batch. Tensors are
// contiguous, but for a batch of inputs that is broadcast where a comment allows it.
#pragma once

#include <cstdint>
#include <string_view>

#include "reel/kernels/launch.h"

namespace reel::kernels {

struct ExpectFinite {
  std::string_view op, name;
  Tensor values;
};
void run(const Cpu&, const ExpectFinite&);

/// To half the digits of the dtype, so that no rounding is taken for asymmetry.
struct ExpectSymmetric {
  std::string_view op;
  Tensor a;  // [..., n, n]
};
void run(const Cpu&, const ExpectSymmetric&);

/// R a C Q = L U. The diagonal R and C hold powers of two that bring each row's and column's
/// largest element near one, Q reorders the columns, and U has ones on its diagonal.
struct LuFactors {
  Tensor triangles;  // [..., n, n]
  Tensor scales;     // [..., 2, n]: R, then C
  Tensor order;      // [..., 1, n], int64: the columns of a, as Q orders them
};

struct Lu {
  enum class Needs : std::uint8_t { nothing, regular, positive_determinant };

  std::string_view op;
  Needs needs;
  LuFactors factors;
  Tensor determinant, sign, logarithm;  // [...]; the last is of the determinant's magnitude
  Tensor a;                             // [..., n, n]
};
void run(const Cpu&, const Lu&);
std::int64_t workspace_bytes(const Cpu&, const Lu&);

/// Solves a x = b, or a' x = b. The batches of `factors` and `b` may be broadcast.
struct LuSolve {
  Tensor x;  // [..., n, k]
  LuFactors factors;
  Tensor b;                 // [..., n, k], or undefined for the identity
  bool transposed = false;  // only with a `b`
};
void run(const Cpu&, const LuSolve&);
std::int64_t workspace_bytes(const Cpu&, const LuSolve&);

/// a = upper' upper
struct Cholesky {
  Tensor upper, a;  // [..., n, n]
};
void run(const Cpu&, const Cholesky&);
std::int64_t workspace_bytes(const Cpu&, const Cholesky&);

// Eigen computes these in float64, one thread to a matrix, in memory of its own.

struct SymmetricEigen {
  std::string_view op;
  Tensor values;   // [..., n]
  Tensor vectors;  // [..., n, n], or undefined
  Tensor a;        // [..., n, n]
};
void run(const Cpu&, const SymmetricEigen&);

struct SymmetricRoot {
  Tensor root, a;  // [..., n, n]
};
void run(const Cpu&, const SymmetricRoot&);

/// The batches of `a` and `b` may be broadcast.
struct LeastSquares {
  Tensor x;  // [..., n, k]
  Tensor a;  // [..., m, n]
  Tensor b;  // [..., m, k], or undefined for the identity
};
void run(const Cpu&, const LeastSquares&);

}  // namespace reel::kernels
