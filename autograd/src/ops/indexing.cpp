#include "reel/kernels/index.h"

#include "sparse_gradient.h"
#include "support.h"

namespace reel {
namespace {

using kernels::around;
using kernels::in_order;

int check(std::string_view op, const Var& x, int dim, const Var& index) {
  const Operand input{"the input", x.value()};
  const Operand numbers{"the index", index.value()};
  check_alike(op, {input});
  check_alike(op, {numbers});
  check_same_device(op, input, numbers);
  if (index.dtype() != DType::int64) {
    fail("{}: the index must be int64, got {}; convert it with cast()", op,
         to_string(index.dtype()));
  }
  return checked_dim(op, dim, x.dim());
}

Backward scatter_back(int dim, const Dims& order, const Tensor& index) {
  return [=](const Tensor& dy, Gradients inputs) {
    add_sparsely(inputs[0], order, [&](const Tensor& dx) {
      launch(dy.device(), kernels::ScatterAdd{.out = around(dx, dim, order),
                                              .in = around(in_order(dy, order), dim, order),
                                              .index = index});
    });
  };
}

}  // namespace

Var index_select(const Var& x, int dim, const Var& index) {
  constexpr std::string_view op = "index_select";
  dim = check(op, x, dim, index);
  if (index.dim() > 1) fail("{}: expected an index [picks], got {}", op, to_string(index.shape()));
  const Tensor picks = contiguous(index.value()).view({index.value().numel()});
  return record({op, {{"dim", dim}}}, kernels::take_slices(x.value(), dim, picks), {x, index},
                scatter_back(dim, memory_order(x.value()), picks));
}

Var gather(const Var& x, int dim, const Var& index) {
  constexpr std::string_view op = "gather";
  dim = check(op, x, dim, index);
  Var source = x;  // less what the index does not reach
  for (int d = 0; d < x.dim(); ++d) {
    if (index.dim() != x.dim() || (d != dim && index.size(d) > x.size(d))) {
      fail("{}: the index {} must have the rank of the input {}, and fit it but for dimension {}",
           op, to_string(index.shape()), to_string(x.shape()), dim);
    }
    if (d != dim && index.size(d) < x.size(d)) source = slice(source, d, 0, index.size(d));
  }

  const Dims order = natural_order(x.dim());
  const Tensor picks = around(contiguous(index.value()), dim, order);
  const Tensor y = Tensor::empty(index.shape(), x.value().options());
  launch(y.device(), kernels::Gather{.out = around(y, dim, order),
                                     .in = around(contiguous(source.value()), dim, order),
                                     .index = picks});
  return record({op, {{"dim", dim}}}, y, {source, index}, scatter_back(dim, order, picks));
}

}  // namespace reel
