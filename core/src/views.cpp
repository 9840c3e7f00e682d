#include <algorithm>

#include "reel/core/fail.h"
#include "reel/core/layout.h"
#include "reel/core/tensor.h"

namespace reel {

Tensor Tensor::view(const Shape& shape) const {
  const Shape resolved = resolve_shape("view", shape_, shape);
  const auto strides = view_strides(*this, resolved);
  if (!strides) {
    fail("view: shape {} with strides {} cannot be seen as {}; use reshape(), which copies",
         to_string(shape_), to_string(strides_), to_string(resolved));
  }
  return as_strided(resolved, *strides);
}

Tensor Tensor::permute(const Dims& order) const {
  Shape shape;
  Strides strides;
  unsigned seen = 0;
  for (const std::int64_t asked : order) {
    const int d = checked_dim("permute", asked, dim());
    seen |= 1U << d;
    shape.push_back(shape_[d]);
    strides.push_back(strides_[d]);
  }
  if (order.size() != dim() || seen != (1U << dim()) - 1) {
    fail("permute: {} does not name each dimension of {} once", to_string(order),
         to_string(shape_));
  }
  return as_strided(shape, strides);
}

Tensor Tensor::transpose(int first, int second) const {
  const int a = checked_dim("transpose", first, dim());
  const int b = checked_dim("transpose", second, dim());
  Tensor view = *this;
  std::swap(view.shape_[a], view.shape_[b]);
  std::swap(view.strides_[a], view.strides_[b]);
  return view;
}

Tensor Tensor::slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  const int d = checked_dim("slice", dim, this->dim());
  if (step <= 0) fail("slice: the step must be positive, got {}", step);
  const auto bound = [size = shape_[d]](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const std::int64_t length = bound(stop) - bound(start);
  Shape shape = shape_;
  Strides strides = strides_;
  shape[d] = length > 0 ? (length - 1) / step + 1 : 0;
  if (shape[d] > 1) strides[d] *= step;
  return as_strided(shape, strides, bound(start) * strides_[d]);
}

Tensor Tensor::select(int dim, std::int64_t index) const {
  const int d = checked_dim("select", dim, this->dim());
  if (index < -shape_[d] || index >= shape_[d]) {
    fail("select: index {} is outside dimension {} of {}", index, dim, to_string(shape_));
  }
  Shape shape = shape_;
  Strides strides = strides_;
  shape.erase(d);
  strides.erase(d);
  return as_strided(shape, strides, (index < 0 ? index + shape_[d] : index) * strides_[d]);
}

Tensor Tensor::unsqueeze(int dim) const {
  const int d = checked_dim("unsqueeze", dim, this->dim() + 1);
  if (!defined()) fail("cannot view an undefined tensor");
  Tensor view = *this;
  view.shape_.insert(d, 1);
  view.strides_.insert(d, d < this->dim() ? shape_[d] * strides_[d] : 1);
  return view;
}

Tensor Tensor::expand(const Shape& shape) const {
  if (shape == shape_) return *this;
  const int lead = shape.size() - dim();
  Shape sizes = shape;  // as in PyTorch, -1 keeps a size
  for (int d = std::max(lead, 0); d < sizes.size(); ++d) {
    if (sizes[d] == -1) sizes[d] = shape_[d - lead];
  }
  if (broadcast_shapes("expand", shape_, sizes) != sizes) {
    fail("expand: {} does not broadcast to {}", to_string(shape_), to_string(shape));
  }
  Strides strides;
  for (int d = 0; d < sizes.size(); ++d) {
    strides.push_back(d >= lead && shape_[d - lead] == sizes[d] ? strides_[d - lead] : 0);
  }
  return as_strided(sizes, strides);
}

}  // namespace reel
