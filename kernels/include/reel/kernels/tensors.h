// Making, copying and converting tensors. All of it runs on the tensor's device.
#pragma once

#include "reel/core/tensor.h"
#include "reel/kernels/random_tensors.h"

namespace reel {

/// Contiguous, with one value everywhere. PyTorch: torch.*
Tensor full(const Shape& shape, double value, TensorOptions options = {});
Tensor zeros(const Shape& shape, TensorOptions options = {});
Tensor ones(const Shape& shape, TensorOptions options = {});
/// The identity matrix. PyTorch: torch.*
Tensor eye(std::int64_t size, TensorOptions options = {});
/// 0, 1, ..., count - 1, in int64. PyTorch: torch.*
Tensor arange(std::int64_t count, Device device = {});
/// `count` evenly spaced numbers, with both ends among them. PyTorch: torch.*
Tensor linspace(double first, double last, std::int64_t count, TensorOptions options = {});

/// Overwrites every element of `to`. PyTorch: Tensor.fill_
void fill(const Tensor& to, double value);
/// Overwrites `to` with `from`, broadcast and converted. They must not overlap.
/// PyTorch: Tensor.copy_
void copy(const Tensor& to, const Tensor& from);

/// A copy with storage of its own, in the same memory order. PyTorch: torch.*
Tensor clone(const Tensor& tensor);

/// Returns the tensor itself, or a view of it, when that will do.
Tensor contiguous(const Tensor& tensor);
Tensor reshape(const Tensor& tensor, const Shape& shape);
Tensor cast(const Tensor& tensor, DType dtype);

}  // namespace reel
