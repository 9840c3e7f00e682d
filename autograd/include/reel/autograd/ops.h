// Differentiable ops on tensors, with PyTorch's names and meanings. Operands share one device and
// one dtype: float32 or float64, unless a comment allows more. Nothing is converted silently.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "reel/autograd/var.h"

namespace reel {

/// Arithmetic, with broadcasting. +, - and * also take int32 and int64.
Var operator+(const Var& a, const Var& b);
Var operator-(const Var& a, const Var& b);
Var operator*(const Var& a, const Var& b);
Var operator/(const Var& a, const Var& b);
Var operator+(const Var& a, double b);
Var operator-(const Var& a, double b);
Var operator*(const Var& a, double b);
Var operator/(const Var& a, double b);
Var operator+(double a, const Var& b);
Var operator-(double a, const Var& b);
Var operator*(double a, const Var& b);
Var operator/(double a, const Var& b);
Var operator-(const Var& x);

/// base^exponent, with broadcasting. PyTorch: torch.pow
Var pow(const Var& base, const Var& exponent);
Var pow(const Var& base, double exponent);
Var pow(double base, const Var& exponent);
/// The larger or smaller of each pair, with broadcasting. PyTorch: torch.*
Var maximum(const Var& a, const Var& b);
Var minimum(const Var& a, const Var& b);

/// A comparison, with broadcasting, of any dtype. It gives a boolean mask.
Var operator==(const Var& a, const Var& b);
Var operator!=(const Var& a, const Var& b);
Var operator<(const Var& a, const Var& b);
Var operator<=(const Var& a, const Var& b);
Var operator>(const Var& a, const Var& b);
Var operator>=(const Var& a, const Var& b);
Var operator==(const Var& a, double b);
Var operator!=(const Var& a, double b);
Var operator<(const Var& a, double b);
Var operator<=(const Var& a, double b);
Var operator>(const Var& a, double b);
Var operator>=(const Var& a, double b);
Var operator==(double a, const Var& b);
Var operator!=(double a, const Var& b);
Var operator<(double a, const Var& b);
Var operator<=(double a, const Var& b);
Var operator>(double a, const Var& b);
Var operator>=(double a, const Var& b);

/// And, or and not, of masks.
Var operator&(const Var& a, const Var& b);
Var operator|(const Var& a, const Var& b);
Var operator~(const Var& mask);

/// `a` where the mask is true, else `b`. All three broadcast; `a` and `b` may have any dtype.
/// PyTorch: torch.*
Var where(const Var& mask, const Var& a, const Var& b);
Var where(const Var& mask, const Var& a, double b);
Var where(const Var& mask, double a, const Var& b);
/// x, with `value` where the mask is true. The mask broadcasts to x. PyTorch: Tensor.*
Var masked_fill(const Var& x, const Var& mask, double value);

/// Of each element. PyTorch: torch.*
Var exp(const Var& x);
Var log(const Var& x);
Var sqrt(const Var& x);
Var square(const Var& x);
Var abs(const Var& x);
Var sin(const Var& x);
Var cos(const Var& x);
Var clamp(const Var& x, double min, double max = std::numeric_limits<double>::infinity());

/// An activation, of each element. PyTorch: F.*
Var relu(const Var& x);
Var leaky_relu(const Var& x, double negative_slope = 0.01);
Var sigmoid(const Var& x);
Var logsigmoid(const Var& x);
Var tanh(const Var& x);
Var hardtanh(const Var& x, double min = -1, double max = 1);
Var silu(const Var& x);
Var softplus(const Var& x, double beta = 1, double threshold = 20);
/// The exact one, with erf. PyTorch: F.gelu
Var gelu(const Var& x);
/// As in GPT-2. PyTorch: F.gelu(x, approximate="tanh")
Var gelu_tanh(const Var& x);
/// silu(gate) * value, of one shape, in one pass.
Var swiglu(const Var& gate, const Var& value);

// Reductions. sum, max, min, argmax and argmin take any dtype; integers are exact up to 2^53.

/// The dimensions to reduce: all of them by default, or one as in `1`, or several as in `{0, 2}`.
class Axes {
 public:
  Axes() = default;
  template <std::signed_integral Integer>
  Axes(Integer dim) : dims_(Dims{dim}) {}
  Axes(std::initializer_list<std::int64_t> dims) : dims_(Dims(dims)) {}
  /// An empty list reduces nothing.
  Axes(const Dims& dims) : dims_(dims) {}

  /// None stands for all.
  const std::optional<Dims>& dims() const { return dims_; }

 private:
  std::optional<Dims> dims_;
};

/// Of integers or a mask, in int64. PyTorch: torch.*
Var sum(const Var& x, const Axes& axes = {}, bool keepdim = false);
/// Over `axes`, which vanish or, with `keepdim`, stay with size 1. PyTorch: torch.*
Var mean(const Var& x, const Axes& axes = {}, bool keepdim = false);
Var logsumexp(const Var& x, const Axes& axes = {}, bool keepdim = false);

/// For var().
struct VarianceOptions {
  /// The sum of squares is divided by the count less this.
  double correction = 1;
  bool keepdim = false;
};
/// The variance over `axes`. PyTorch: torch.var
Var var(const Var& x, const Axes& axes = {}, VarianceOptions options = {});

/// Values only. NaN wins, and ties share the gradient. PyTorch: torch.a*
Var max(const Var& x, const Axes& axes = {}, bool keepdim = false);
Var min(const Var& x, const Axes& axes = {}, bool keepdim = false);

/// The first place of the extreme, in int64. Over several dimensions, places count in row-major
/// order. PyTorch: torch.*
Var argmax(const Var& x, const Axes& axes = {}, bool keepdim = false);
Var argmin(const Var& x, const Axes& axes = {}, bool keepdim = false);

// Along one dimension, of any dtype.

/// Running sums; of integers or a mask, in int64. PyTorch: torch.*
Var cumsum(const Var& x, int dim);

/// Elements in order, and the int64 places that they come from.
struct Sorted {
  Var values, indices;
};
/// Stable. NaN counts as the largest. PyTorch: torch.*
Sorted sort(const Var& x, int dim = -1, bool descending = false);
/// The first `k` of that order. PyTorch: torch.*
Sorted topk(const Var& x, std::int64_t k, int dim = -1, bool largest = true);

// Shapes, of any dtype. These share the input's elements where they can.

/// One size may be -1. PyTorch: torch.*
Var reshape(const Var& x, const Shape& shape);
/// Merges the dimensions from `start` on, so by default it keeps the batch. PyTorch: nn.Flatten
Var flatten(const Var& x, int start = 1);
/// Splits one dimension into several; one of the sizes may be -1. PyTorch: torch.*
Var unflatten(const Var& x, int dim, const Shape& sizes);
/// Reorders dimensions. PyTorch: torch.*
Var permute(const Var& x, const Dims& order);
Var transpose(const Var& x, int first, int second);
/// Adds a dimension of size 1. PyTorch: torch.*
Var unsqueeze(const Var& x, int dim);
/// Drops the dimension if its size is 1. PyTorch: torch.*
Var squeeze(const Var& x, int dim);
/// Broadcasts to `shape`. PyTorch: Tensor.*
Var expand(const Var& x, const Shape& shape);
/// Along `dim`. Slices of one input add into one gradient, so a loop over time steps is linear in
/// their number. PyTorch: x[start:stop:step]
Var slice(const Var& x, int dim, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
/// Element `index` along `dim`, without that dimension. PyTorch: torch.*
Var select(const Var& x, int dim, std::int64_t index);
/// Parts of these sizes, or of one size with a shorter last one. PyTorch: torch.*
Vars split(const Var& x, const std::vector<std::int64_t>& sizes, int dim = 0);
Vars split(const Var& x, std::int64_t size, int dim = 0);
/// Every select() along `dim`. PyTorch: torch.*
Vars unbind(const Var& x, int dim = 0);
/// The same values as a constant. PyTorch: Tensor.*
Var detach(const Var& x);
/// A gradient passes between float32 and float64. Floats that an integer type cannot hold saturate,
/// and NaN gives 0. PyTorch: x.to(dtype)
Var cast(const Var& x, DType dtype);

// Joining and picking, of any dtype. An index is int64; one that is out of range is an error.

/// Joins along a dimension that the parts have, or for stack, along a new one. PyTorch: torch.*
Var cat(const std::vector<Var>& parts, int dim = 0);
Var stack(const std::vector<Var>& parts, int dim = 0);
/// The slices along `dim` that `index` [picks] names. PyTorch: torch.*
Var index_select(const Var& x, int dim, const Var& index);
/// In the shape of `index`: out[i][j] = x[i][index[i][j]] if `dim` is 1, and so on.
/// PyTorch: torch.*
Var gather(const Var& x, int dim, const Var& index);
/// Its reverse: x, with out[i][index[i][j]] += source[i][j] if `dim` is 1. The terms are added in
/// order. Integers are exact up to 2^53. PyTorch: torch.*
Var scatter_add(const Var& x, int dim, const Var& index, const Var& source);
/// In reverse order along these dimensions. PyTorch: torch.*
Var flip(const Var& x, const Axes& axes);
/// Indices [...] as int64 [..., classes]. PyTorch: F.*
Var one_hot(const Var& indices, std::int64_t classes);

/// What pad() puts at the edges; `value` is for Mode::constant.
struct PadOptions {
  enum class Mode : std::uint8_t { constant, reflect, replicate, circular };
  Mode mode = Mode::constant;
  double value = 0;
};
/// `amounts` are pairs, before and after, from the last dimension backwards. Negative ones crop.
/// PyTorch: F.*
Var pad(const Var& x, const std::vector<std::int64_t>& amounts, PadOptions options = {});

/// [..., m, k] x [..., k, n]; the leading dimensions broadcast. A vector stands for a row on the
/// left and for a column on the right. PyTorch: torch.*
Var matmul(const Var& a, const Var& b);

}  // namespace reel
