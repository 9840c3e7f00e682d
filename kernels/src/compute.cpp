#include "reel/kernels/compute.h"

#include "reel/core/layout.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/functions.h"
#include "reel/kernels/linalg.h"
#include "reel/kernels/sum.h"
#include "reel/kernels/tensors.h"

namespace reel::kernels {
namespace {

std::int64_t product(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last)).numel();
}

// Reduces a contiguous tensor down to `shape`, of the same rank: one launch for each run of
// neighbouring dimensions that must go, the innermost first.
template <class MakeKernel>
Tensor reduce_runs(Tensor tensor, const Shape& shape, const MakeKernel& kernel) {
  while (tensor.shape() != shape) {
    Shape next = tensor.shape();
    int last = shape.size();
    while (next[last - 1] == shape[last - 1]) --last;
    int first = last;
    while (first > 0 && shape[first - 1] == 1) next[--first] = 1;

    const Tensor in = tensor.view({product(next, 0, first), product(tensor.shape(), first, last),
                                   product(next, last, next.size())});
    tensor = Tensor::empty(next, tensor.options());
    launch(tensor.device(), kernel(tensor, in, /*is_last=*/next == shape));
  }
  return tensor;
}

// Reducing in memory order spares a copy of every dense tensor.
template <class MakeKernel>
Tensor reduce_to(const Tensor& tensor, const Shape& shape, const MakeKernel& kernel) {
  const Dims order = memory_order(tensor);
  Shape ordered;
  for (const std::int64_t dim : order) ordered.push_back(shape[dim]);
  return reduce_runs(contiguous(tensor.permute(order)), ordered, kernel)
      .permute(inverse_order(order));
}

}  // namespace

Tensor in_order(const Tensor& tensor, const Dims& order) {
  if (has_order(tensor, order)) return tensor;
  Tensor out = empty_in_order(tensor.shape(), order, tensor.options());
  copy(out, tensor);
  return out;
}

Tensor sum_to(const Tensor& tensor, const Shape& shape, double scale) {
  Shape padded = shape;
  while (padded.size() < tensor.dim()) padded.insert(0, 1);
  if (padded == tensor.shape()) {
    return (scale == 1 ? tensor : map(Scale{.factor = scale}, tensor)).view(shape);
  }
  const auto sum = [=](const Tensor& out, const Tensor& in, bool is_last) {
    return Sum{.out = out, .in = in, .scale = is_last ? scale : 1};
  };
  return reduce_to(tensor, padded, sum).view(shape);
}

Tensor norm_to(const Tensor& tensor, const Shape& shape) {
  if (shape == tensor.shape()) return map(Abs{}, tensor);
  return reduce_to(tensor, shape,
                   [](const Tensor& out, const Tensor& in, bool) { return Norm{out, in}; });
}

}  // namespace reel::kernels
