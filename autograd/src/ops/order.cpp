// Ops that go along one dimension in order.
#include "reel/kernels/order.h"

#include "support.h"

namespace reel {
namespace {

// Launches `kernel(result, rows)`, for both as matrices whose rows run along `dim`.
template <class Make>
Tensor along(int dim, const Tensor& x, DType result, const Make& kernel) {
  Dims order = natural_order(x.dim());
  order.erase(dim);
  order.push_back(dim);
  Tensor y = empty_in_order(x.shape(), order, {result, x.device()});
  if (y.numel() == 0) return y;
  const auto rows = [&](const Tensor& each) { return each.permute(order).view({-1, x.size(dim)}); };
  launch(y.device(), kernel(rows(y), rows(kernels::in_order(x, order))));
  return y;
}

Tensor widened(const Tensor& x) { return is_floating(x.dtype()) ? x : cast(x, DType::int64); }

Tensor running_sums(const Tensor& x, int dim, bool reverse) {
  return along(dim, x, x.dtype(), [=](const Tensor& y, const Tensor& rows) {
    return kernels::CumulativeSum{y, rows, reverse};
  });
}

Sorted first_in_order(std::string_view op, const Var& x, std::optional<std::int64_t> k, int dim,
                      bool descending) {
  check_alike(op, {{"the input", x.value()}});
  dim = checked_dim(op, dim, x.dim());
  const std::int64_t count = k.value_or(x.size(dim));
  if (count < 0 || count > x.size(dim)) {
    fail("{}: k is {}, but dimension {} of {} has {}", op, count, dim, to_string(x.shape()),
         x.size(dim));
  }
  const Tensor places =
      along(dim, widened(x.value()), DType::int64, [=](const Tensor& y, const Tensor& rows) {
        return kernels::Argsort{y, rows, count, descending};
      });
  const Var indices = record({"argsort", {{"dim", dim}, {"descending", descending ? 1 : 0}}},
                             contiguous(places.slice(dim, 0, count)), {x}, {});
  return {gather(x, dim, indices), indices};
}

}  // namespace

Var cumsum(const Var& x, int dim) {
  check_alike("cumsum", {{"the input", x.value()}});
  dim = checked_dim("cumsum", dim, x.dim());
  return record({"cumsum", {{"dim", dim}}}, running_sums(widened(x.value()), dim, false), {x},
                [dim](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(running_sums(dy, dim, /*reverse=*/true));
                });
}

Sorted sort(const Var& x, int dim, bool descending) {
  return first_in_order("sort", x, {}, dim, descending);
}

Sorted topk(const Var& x, std::int64_t k, int dim, bool largest) {
  return first_in_order("topk", x, k, dim, largest);
}

}  // namespace reel
