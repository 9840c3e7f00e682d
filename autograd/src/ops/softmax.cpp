#include "reel/kernels/softmax.h"

#include "reel/autograd/functional.h"

#include "support.h"

namespace reel {
namespace {

// `tensor`, whose last dimension in memory is `dim`, as a matrix with that dimension for its rows.
Tensor rows_along(int dim, const Tensor& tensor) {
  Shape others = tensor.shape();
  others.erase(dim);
  return tensor.as_strided({others.numel(), tensor.size(dim)}, {tensor.size(dim), 1});
}

Var softmax_along(std::string_view op, const Var& x, int dim, bool logarithm) {
  check_operands(op, {{"the input", x.value()}});
  dim = checked_dim(op, dim, x.dim());
  Dims order = natural_order(x.dim());
  order.erase(dim);
  order.push_back(dim);

  const Tensor y = empty_in_order(x.shape(), order, x.value().options());
  launch(y.device(), kernels::Softmax{.y = rows_along(dim, y),
                                      .x = rows_along(dim, kernels::in_order(x.value(), order)),
                                      .logarithm = logarithm});

  return record(
      {op, {{"dim", dim}}}, y, {x}, [y, dim, order, logarithm](const Tensor& dy, Gradients inputs) {
        const Tensor dx = empty_in_order(y.shape(), order, y.options());
        launch(y.device(),
               kernels::SoftmaxGradient{.dx = rows_along(dim, dx),
                                        .dy = rows_along(dim, kernels::in_order(dy, order)),
                                        .y = rows_along(dim, y),
                                        .logarithm = logarithm});
        inputs[0].add(dx);
      });
}

}  // namespace

Var softmax(const Var& x, int dim) { return softmax_along("softmax", x, dim, /*logarithm=*/false); }

Var log_softmax(const Var& x, int dim) {
  return softmax_along("log_softmax", x, dim, /*logarithm=*/true);
}

}  // namespace reel
