#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "reel/core/tensor.h"

namespace reel {

namespace detail {
struct Node;
struct Access;
}  // namespace detail

/// A tensor that is learned: a handle, whose copies all see one value and one gradient.
/// PyTorch: nn.Parameter
class Parameter {
 public:
  /// Undefined, which stands for "none".
  Parameter() = default;
  /// Shares `value`'s elements if it is dense, and else copies them.
  explicit Parameter(const Tensor& value);

  /// value() is an error unless it is defined.
  bool defined() const { return node_ != nullptr; }
  const Tensor& value() const;

  /// False if it is frozen: ops then treat it as a constant, and optimizers pass over it.
  bool requires_grad() const;
  /// Freezing drops the gradient.
  void set_requires_grad(bool required) const;

  /// Whether a backward pass has written the gradient since it was last cleared.
  bool has_grad() const;
  /// An error unless has_grad(). The next backward pass reuses these elements.
  const Tensor& grad() const;
  /// Makes the next contribution overwrite the gradient. Nothing is zeroed.
  void zero_grad() const;

  /// The value, for writing into. A tape that has used the old value then refuses backward().
  const Tensor& edit() const;
  /// Takes another value, perhaps on another device, and drops the gradient.
  void assign(const Tensor& value) const;

 private:
  friend struct detail::Access;
  detail::Node& node() const;

  std::shared_ptr<detail::Node> node_;
};

/// A tensor with a place on a tape. Ops take and return Vars, and never change one in place.
/// PyTorch: a torch.Tensor that may require a gradient
class Var {
 public:
  /// Undefined, which stands for "none".
  Var() = default;
  /// A constant.
  Var(Tensor value) : value_(std::move(value)) {}
  Var(const Parameter& parameter);

  /// The tensor, without its place on the tape.
  bool defined() const { return value_.defined(); }
  const Tensor& value() const { return value_; }
  /// Whether it is a parameter that is not frozen, or was computed from one under a tape.
  bool requires_grad() const { return requires_grad_; }
  /// Whether it is a ReLU's output, and needs a gradient. See Gradient::masked.
  bool is_relu_output() const;

  /// As Tensor's.
  const Shape& shape() const { return value_.shape(); }
  int dim() const { return value_.dim(); }
  std::int64_t size(int dim) const { return value_.size(dim); }
  DType dtype() const { return value_.dtype(); }
  Device device() const { return value_.device(); }
  template <class T = float>
  T item() const {
    return value_.item<T>();
  }
  template <class T = float>
  std::vector<T> to_vector() const {
    return value_.to_vector<T>();
  }

  /// The same values on `device`. The gradient comes back the same way.
  Var to(Device device) const;

 private:
  friend struct detail::Access;

  Tensor value_;
  std::shared_ptr<detail::Node> node_;  // null for a constant
  bool requires_grad_ = false;          // a frozen parameter has a node, so that changes show
};

/// The inputs, outputs or targets of a model that has several.
struct Vars : std::vector<Var> {
  using vector::vector;
  Vars(std::vector<Var> vars) : vector(std::move(vars)) {}

  /// A place past the end is an error.
  const Var& operator[](std::size_t place) const { return at(checked(place)); }
  Var& operator[](std::size_t place) { return at(checked(place)); }

 private:
  std::size_t checked(std::size_t place) const;
};

/// Prints the value.
std::ostream& operator<<(std::ostream& stream, const Var& var);

}  // namespace reel
