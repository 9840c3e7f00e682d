#include "reel/core/layout.h"

#include <algorithm>
#include <limits>

#include "reel/core/fail.h"

namespace reel {

void fail_for_dim(std::string_view op, std::int64_t dim, int rank) {
  fail("{}: there is no dimension {} among {} dimensions", op, dim, rank);
}

Shape broadcast_shapes(std::string_view op, const Shape& left, const Shape& right) {
  const bool left_is_longer = left.size() >= right.size();
  Shape result = left_is_longer ? left : right;
  const Shape& shorter = left_is_longer ? right : left;
  const int lead = result.size() - shorter.size();
  for (int d = 0; d < shorter.size(); ++d) {
    std::int64_t& size = result[lead + d];
    if (size == 1) size = shorter[d];
    if (shorter[d] != size && shorter[d] != 1) {
      fail("{}: shapes {} and {} do not broadcast", op, to_string(left), to_string(right));
    }
  }
  return result;
}

Shape resolve_shape(std::string_view op, const Shape& from, Shape shape) {
  const Shape asked = shape;
  if (auto* unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    if (std::ranges::min(shape) <= 0) {
      fail("{}: cannot infer the -1 in {} from {}", op, to_string(asked), to_string(from));
    }
    *unknown = from.numel() / shape.numel();
  }
  if (shape.numel() != from.numel()) {
    fail("{}: the {} elements of {} do not make {}", op, from.numel(), to_string(from),
         to_string(asked));
  }
  return shape;
}

std::optional<Strides> view_strides(const Tensor& tensor, const Shape& shape) {
  Strides strides = dense_strides(shape, natural_order(shape.size()));
  if (tensor.is_contiguous()) return strides;

  // From the back, new dimensions are cut from runs of old ones that lie evenly in memory.
  int old_dim = tensor.dim() - 1;
  std::int64_t run_left = 1;
  std::int64_t stride = 1;
  for (int d = shape.size() - 1; d >= 0; --d) {
    for (; run_left % shape[d] != 0; --old_dim) {
      if (tensor.shape()[old_dim] == 1) continue;
      if (run_left == 1) stride = tensor.strides()[old_dim];
      if (tensor.strides()[old_dim] != stride * run_left) return std::nullopt;
      run_left *= tensor.shape()[old_dim];
    }
    strides[d] = stride;
    stride *= shape[d];
    run_left /= shape[d];
  }
  return strides;
}

Dims natural_order(int rank) {
  static constexpr std::int64_t numbers[Shape::max_rank] = {0, 1, 2, 3, 4, 5, 6, 7};
  return Dims(std::span(numbers, rank));
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (int d = 0; d < order.size(); ++d) inverse[static_cast<int>(order[d])] = d;
  return inverse;
}

Dims channels_last_order(int rank) {
  Dims order = natural_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims memory_order(const Tensor& tensor) {
  // A dimension of one element, or a broadcast one, says nothing about order and keeps its place.
  const auto tells = [&](int d) { return tensor.shape()[d] > 1 && tensor.strides()[d] != 0; };
  Dims order = natural_order(tensor.dim());
  for (int i = 0; i < order.size(); ++i) {
    for (int j = i + 1; tells(i) && j < order.size(); ++j) {
      if (tells(j) && tensor.strides()[order[j]] > tensor.strides()[order[i]]) {
        std::swap(order[i], order[j]);
      }
    }
  }
  return order;
}

Strides dense_strides(const Shape& shape, const Dims& order) {
  Strides strides = shape;
  std::int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = stride;
    stride *= std::max<std::int64_t>(shape[order[i]], 1);
  }
  return strides;
}

bool has_order(const Tensor& tensor, const Dims& order) {
  if (tensor.numel() == 0) return true;
  std::int64_t expected = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const std::int64_t size = tensor.shape()[order[i]];
    if (size != 1 && tensor.strides()[order[i]] != expected) return false;
    expected *= size;
  }
  return true;
}

bool is_dense(const Tensor& tensor) { return has_order(tensor, memory_order(tensor)); }

Tensor empty_in_order(const Shape& shape, const Dims& order, TensorOptions options) {
  Tensor flat = Tensor::empty(shape, options);
  if (std::ranges::is_sorted(order)) return flat;
  return flat.as_strided(shape, dense_strides(shape, order));
}

Tensor empty_like(const Tensor& like) {
  return empty_in_order(like.shape(), memory_order(like), like.options());
}

std::int64_t span_of(const Shape& shape, const Strides& strides) {
  if (shape.numel() == 0) return 0;
  std::int64_t span = 1;
  for (int d = 0; d < shape.size(); ++d) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(shape[d] - 1, strides[d], &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      return std::numeric_limits<std::int64_t>::max();
    }
  }
  return span;
}

}  // namespace reel
