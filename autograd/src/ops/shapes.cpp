#include "reel/kernels/formulas.h"

#include "sparse_gradient.h"
#include "support.h"

namespace reel {

Var reshape(const Var& x, const Shape& shape) {
  return record(
      "reshape", reshape(x.value(), shape), {x},
      [from = x.shape()](const Tensor& dy, Gradients inputs) { inputs[0].add(reshape(dy, from)); });
}

Var flatten(const Var& x, int start) {
  if (x.dim() == 1 && start == 1) {
    fail("flatten: it keeps the batch, so {} has nothing to merge; flatten(x, 0) merges all",
         to_string(x.shape()));
  }
  const auto* first = x.shape().begin() + checked_dim("flatten", start, x.dim());
  Shape shape(std::span(x.shape().begin(), first));
  shape.push_back(Shape(std::span(first, x.shape().end())).numel());
  return reshape(x, shape);
}

Var unflatten(const Var& x, int dim, const Shape& sizes) {
  dim = checked_dim("unflatten", dim, x.dim());
  Shape shape = x.shape();
  shape.erase(dim);
  int at = dim;
  for (const std::int64_t size : resolve_shape("unflatten", {x.size(dim)}, sizes)) {
    shape.insert(at++, size);
  }
  return reshape(x, shape);
}

Var permute(const Var& x, const Dims& order) {
  const Tensor y = x.value().permute(order);
  Dims from_zero;
  for (const std::int64_t dim : order) from_zero.push_back(checked_dim("permute", dim, x.dim()));
  return record({"permute", {{"order", from_zero}}}, y, {x},
                [undo = inverse_order(from_zero)](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(dy.permute(undo));
                });
}

Var transpose(const Var& x, int first, int second) {
  return record({"transpose", {{"dims", Dims{first, second}}}}, x.value().transpose(first, second),
                {x}, [first, second](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(dy.transpose(first, second));
                });
}

Var unsqueeze(const Var& x, int dim) { return reshape(x, x.value().unsqueeze(dim).shape()); }

Var squeeze(const Var& x, int dim) {
  Shape shape = x.shape();
  dim = checked_dim("squeeze", dim, x.dim());
  if (shape[dim] == 1) shape.erase(dim);
  return reshape(x, shape);
}

Var expand(const Var& x, const Shape& shape) {
  return record("expand", x.value().expand(shape), {x},
                [](const Tensor& dy, Gradients inputs) { inputs[0].add(dy); });
}

Var detach(const Var& x) {
  if (!x.defined()) return x;
  const NoGrad no_grad;
  return record("detach", x.value(), {x}, {});
}

Var cast(const Var& x, DType dtype) {
  check_alike("cast", {{"the input", x.value()}});
  if (dtype == x.dtype()) return x;
  return record(
      "cast", cast(x.value(), dtype), {x},
      [from = x.dtype()](const Tensor& dy, Gradients inputs) { inputs[0].add(cast(dy, from)); });
}

Var select(const Var& x, int dim, std::int64_t index) {
  const Shape shape = x.value().select(dim, index).shape();
  if (index < 0) index += x.size(dim);
  return reshape(slice(x, dim, index, index + 1), shape);
}

Var slice(const Var& x, int dim, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const auto backward = [=, order = memory_order(x.value())](const Tensor& dy, Gradients inputs) {
    add_sparsely(inputs[0], order, [&](const Tensor& dx) {
      const Tensor part = dx.slice(dim, start, stop, step);
      kernels::map_into(part, kernels::Add{}, part, dy);
    });
  };
  return record({"slice", {{"dim", dim}, {"start", start}, {"stop", stop}, {"step", step}}},
                x.value().slice(dim, start, stop, step), {x}, backward);
}

}  // namespace reel
