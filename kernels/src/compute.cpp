#include "reel/kernels/compute.h"

#include "reel/core/layout.h"
#include "reel/kernels/formulas.h"
#include "reel/kernels/sum.h"
#include "reel/kernels/tensors.h"

namespace reel::kernels {
namespace {

std::int64_t product(const Shape& shape, int first, int last) {
  return Shape(std::span(shape.begin() + first, shape.begin() + last)).numel();
}

// Sums a contiguous tensor down to `shape`, of the same rank: one launch for each run of
// neighbouring dimensions that must go, the innermost first.
Tensor sum_runs(Tensor tensor, const Shape& shape, double scale) {
  while (tensor.shape() != shape) {
    Shape next = tensor.shape();
    int last = shape.size();
    while (next[last - 1] == shape[last - 1]) --last;
    int first = last;
    while (first > 0 && shape[first - 1] == 1) next[--first] = 1;

    const Tensor in = tensor.view({product(next, 0, first), product(tensor.shape(), first, last),
                                   product(next, last, next.size())});
    tensor = Tensor::empty(next, tensor.options());
    launch(tensor.device(), Sum{.out = tensor, .in = in, .scale = next == shape ? scale : 1});
  }
  return tensor;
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
  // Summing in memory order spares a copy of every dense tensor.
  const Dims order = memory_order(tensor);
  Shape ordered;
  for (const std::int64_t dim : order) ordered.push_back(padded[dim]);
  const Tensor sums = sum_runs(contiguous(tensor.permute(order)), ordered, scale);
  return sums.permute(inverse_order(order)).view(shape);
}

}  // namespace reel::kernels
