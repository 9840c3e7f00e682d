// Reasoning about shapes and strides, for kernels and ops.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "reel/core/tensor.h"

namespace reel {

[[noreturn]] void fail_for_dim(std::string_view op, std::int64_t dim, int rank);

/// `dim` as a number from 0; an error from `op` if a tensor of this rank has no such dimension.
inline int checked_dim(std::string_view op, std::int64_t dim, int rank) {
  if (dim < -rank || dim >= rank) fail_for_dim(op, dim, rank);
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

/// What two shapes broadcast to; an error from `op` if they do not.
Shape broadcast_shapes(std::string_view op, const Shape& left, const Shape& right);

/// `shape` with its -1 filled in; an error from `op` unless it holds as many elements as `from`.
Shape resolve_shape(std::string_view op, const Shape& from, Shape shape);

/// The strides with which `tensor` can be seen as `shape`, if there are any.
std::optional<Strides> view_strides(const Tensor& tensor, const Shape& shape);

/// 0, 1, ..., rank - 1
Dims natural_order(int rank);
/// The permutation that undoes `order`.
Dims inverse_order(const Dims& order);
/// 0, 2, 3, ..., 1: how images lie in memory.
Dims channels_last_order(int rank);
/// The tensor's dimensions from the slowest in memory to the fastest.
Dims memory_order(const Tensor& tensor);

/// Strides without gaps, whose dimensions lie in memory in `order`, slowest first.
Strides dense_strides(const Shape& shape, const Dims& order);
bool has_order(const Tensor& tensor, const Dims& order);
/// Contiguous in some order of its dimensions.
bool is_dense(const Tensor& tensor);

Tensor empty_in_order(const Shape& shape, const Dims& order, TensorOptions options);
/// Dense, with the shape, options and memory order of `like`.
Tensor empty_like(const Tensor& like);

/// Elements from the first that the strides reach to the last, inclusive. Saturates.
std::int64_t span_of(const Shape& shape, const Strides& strides);

}  // namespace reel
