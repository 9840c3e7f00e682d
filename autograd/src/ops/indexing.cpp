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

Var scatter_add(const Var& x, int dim, const Var& index, const Var& source) {
  constexpr std::string_view op = "scatter_add";
  dim = check(op, x, dim, index);
  check_alike(op, {{"the input", x.value()}, {"the source", source.value()}});
  if (!is_floating(x.dtype())) {
    const DType exact = DType::float64;
    return cast(scatter_add(cast(x, exact), dim, index, cast(source, exact)), x.dtype());
  }
  Var terms = source;  // less what the index does not reach
  for (int d = 0; d < x.dim(); ++d) {
    if (index.dim() != x.dim() || source.dim() != x.dim() || index.size(d) > source.size(d) ||
        (d != dim && index.size(d) > x.size(d))) {
      fail("{}: the index {} must fit the source {}, and but for dimension {} the input {}", op,
           to_string(index.shape()), to_string(source.shape()), dim, to_string(x.shape()));
    }
    if (index.size(d) < source.size(d)) terms = slice(terms, d, 0, index.size(d));
  }
  const auto reached = [dim, sizes = index.shape()](Tensor whole) {
    for (int d = 0; d < sizes.size(); ++d) whole = d == dim ? whole : whole.slice(d, 0, sizes[d]);
    return whole;
  };

  const Dims order = natural_order(x.dim());
  const Tensor picks =
      around(checked_indices(op, {"the index", index.value()}, x.size(dim)), dim, order);
  const Tensor y = Tensor::empty(x.shape(), x.value().options());
  copy(y, x.value());
  const Tensor sums = contiguous(reached(y));
  launch(y.device(), kernels::ScatterAdd{.out = around(sums, dim, order),
                                         .in = around(contiguous(terms.value()), dim, order),
                                         .index = picks});
  if (!sums.is_alias_of(y)) copy(reached(y), sums);

  const auto backward = [=, shape = index.shape()](const Tensor& dy, Gradients inputs) {
    inputs[0].add(dy);
    if (!inputs[2].needed()) return;
    const Tensor dterms = Tensor::empty(shape, dy.options());
    launch(dy.device(), kernels::Gather{.out = around(dterms, dim, order),
                                        .in = around(contiguous(reached(dy)), dim, order),
                                        .index = picks});
    inputs[2].add(dterms);
  };
  return record({op, {{"dim", dim}}}, y, {x, index, terms}, backward);
}

Var flip(const Var& x, const Axes& axes) {
  check_alike("flip", {{"the input", x.value()}});
  Var y = x;
  Dims done;
  for (const std::int64_t given : axes.dims().value_or(natural_order(x.dim()))) {
    const int dim = checked_dim("flip", given, x.dim());
    if (std::ranges::count(done, dim) > 0) fail("flip: dimension {} is named twice", dim);
    done.push_back(dim);
    y = index_select(y, dim, double(x.size(dim) - 1) - Var(arange(x.size(dim), x.device())));
  }
  return y;
}

Var one_hot(const Var& indices, std::int64_t classes) {
  if (classes < 1) fail("one_hot: expected 1 class or more, got {}", classes);
  const Tensor known = checked_indices("one_hot", {"the indices", indices.value()}, classes);
  return cast(Var(known.unsqueeze(-1)) == Var(arange(classes, known.device())), DType::int64);
}

}  // namespace reel
