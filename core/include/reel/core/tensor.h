#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "reel/core/device.h"
#include "reel/core/dtype.h"
#include "reel/core/shape.h"

namespace reel {

class Storage;

/// What a new tensor holds, and where.
struct TensorOptions {
  DType dtype = DType::float32;
  Device device = {};
};

/// A view of shared storage: shape, strides, dtype and device. Copying a Tensor shares its
/// elements, as copying a pointer does. Negative dimension numbers count from the end.
/// PyTorch: torch.Tensor
class Tensor {
 public:
  /// An undefined tensor, which stands for "none".
  Tensor() = default;

  /// Contiguous and uninitialised.
  static Tensor empty(const Shape& shape, TensorOptions options = {});

  /// A CPU tensor with a copy of `values`, in row-major order.
  template <class T>
  static Tensor from(const std::vector<T>& values, const Shape& shape) {
    Tensor tensor = empty(Shape{std::ssize(values)}, {.dtype = dtype_of<T>()});
    std::copy(values.begin(), values.end(), tensor.data<T>());
    return tensor.view(shape);
  }
  template <class T>
  static Tensor from(const std::vector<T>& values) {
    return from(values, Shape{-1});
  }

  /// As in PyTorch. Strides count elements.
  bool defined() const { return storage_ != nullptr; }
  const Shape& shape() const { return shape_; }
  const Strides& strides() const { return strides_; }
  int dim() const { return shape_.size(); }
  std::int64_t size(int dim) const;
  std::int64_t stride(int dim) const;
  std::int64_t numel() const { return shape_.numel(); }
  DType dtype() const { return options_.dtype; }
  Device device() const { return options_.device; }
  TensorOptions options() const { return options_; }

  /// Row-major, without gaps.
  bool is_contiguous() const;
  /// No other tensor views this storage.
  bool is_sole_owner() const { return storage_.use_count() == 1; }
  /// Both view one storage, though perhaps different elements of it.
  bool is_alias_of(const Tensor& other) const { return defined() && storage_ == other.storage_; }
  /// Both are the same view of one storage.
  bool is_set_to(const Tensor& other) const {
    return is_alias_of(other) && offset_ == other.offset_ && shape_ == other.shape_ &&
           strides_ == other.strides_;
  }

  // Views: each shares this tensor's elements.

  /// One size may be -1. An error if the strides do not allow it; reshape() copies then.
  Tensor view(const Shape& shape) const;
  Tensor permute(const Dims& order) const;
  Tensor transpose(int first, int second) const;
  /// Elements start, start + step, ... before stop, with Python's rules for the bounds.
  Tensor slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;
  /// Element `index` along `dim`, without that dimension.
  Tensor select(int dim, std::int64_t index) const;
  Tensor unsqueeze(int dim) const;
  /// Broadcasts to `shape`.
  Tensor expand(const Shape& shape) const;
  /// Any view that stays inside the storage; `offset` counts from this tensor's first element.
  Tensor as_strided(const Shape& shape, const Strides& strides, std::int64_t offset = 0) const;

  /// The same values and memory order on `device`; this very tensor if it is there already.
  Tensor to(Device device) const;

  /// The values in row-major order, converted to T. Waits for the device.
  template <class T = float>
  std::vector<T> to_vector() const;
  /// The value of a tensor with one element, converted to T. Waits for the device.
  template <class T = float>
  T item() const {
    expect_one_element();
    return to_vector<T>().front();
  }

  /// The address of the first element, in the device's memory. T must be the tensor's dtype.
  template <class T>
  T* data() const {
    expect_dtype(dtype_of<T>());
    return static_cast<T*>(raw_data());
  }
  /// Null for an undefined tensor.
  void* raw_data() const;

 private:
  void expect_one_element() const;
  void expect_dtype(DType dtype) const;

  std::shared_ptr<Storage> storage_;
  std::int64_t offset_ = 0;  // in elements
  Shape shape_;
  Strides strides_;
  TensorOptions options_;
};

/// Nested rows with `digits` decimals, then the dtype, shape and device. Of more than a thousand
/// elements, only the ends of each dimension are shown. Waits for the device.
std::string to_string(const Tensor& tensor, int digits = 4);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace reel
