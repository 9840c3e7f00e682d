// Mixed precision: float32 operands are rounded to bf16 as they are packed, and sums stay float32.
#pragma once

#include <cstdint>

#include "reel/core/visit_dtype.h"

#include "cpu/gemm/panels.h"

namespace reel::kernels::cpu {

/// Whether a product repays the rounding. Its gradients, which have the same sizes in another
/// order, get the same answer.
constexpr bool repays_rounding(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  return std::min({rows, columns, depth}) >= 24;
}

/// Calls `body` with a packed operand's type: Pair, or that of the dtype.
template <class Body>
decltype(auto) visit_operand(DType dtype, bool rounds, const Body& body) {
  if (rounds) return body(Pair{});
  return visit_floating(dtype, body);
}

/// The workspace of a kernel that begins to round at some size. It is never less than float32's, so
/// that a larger batch never needs less memory.
template <class Bytes>
std::int64_t most_bytes(DType dtype, bool rounds, const Bytes& bytes) {
  return std::max<std::int64_t>(visit_floating(dtype, bytes), rounds ? bytes(Pair{}) : 0);
}

/// The room that left_operand() needs.
template <class P>
constexpr std::int64_t left_elements(std::int64_t rows, std::int64_t depth) {
  return is_rounded<P> ? (rows + 31) * (steps_in<P>(depth) + 31) : 0;
}

/// A left-hand operand as the tiles read it: `a` itself, or its Pairs in `room`. They keep the
/// direction of its runs.
template <class T>
Matrix<const T> left_operand(Matrix<const T> a, std::int64_t, std::int64_t, T* /*room*/) {
  return a;
}
Matrix<const Pair> left_operand(Matrix<const float> a, std::int64_t rows, std::int64_t depth,
                                Pair* room);

/// The same for patches, whose runs in memory lie along their rows, or along their columns.
template <class T>
OffsetMatrix<T> by_rows(OffsetMatrix<T> a, std::int64_t, std::int64_t, T* /*room*/) {
  return a;
}
template <class T>
OffsetMatrix<T> by_columns(OffsetMatrix<T> a, std::int64_t, std::int64_t, T* /*room*/) {
  return a;
}
Matrix<const Pair> by_rows(OffsetMatrix<float> a, std::int64_t rows, std::int64_t depth,
                           Pair* room);
Matrix<const Pair> by_columns(OffsetMatrix<float> a, std::int64_t rows, std::int64_t depth,
                              Pair* room);

}  // namespace reel::kernels::cpu
