// The linear algebra that runs on the operands' device.
#include "reel/autograd/linalg.h"

#include <algorithm>
#include <limits>

#include "reel/kernels/formulas.h"
#include "reel/kernels/linalg.h"

#include "reduced_shape.h"
#include "sparse_gradient.h"
#include "support.h"

namespace reel {
namespace {

using kernels::map;

void check_matrices(std::string_view op, const Var& x) {
  if (x.dim() < 2) fail("{}: expected matrices [..., m, n], got {}", op, to_string(x.shape()));
}

Tensor diagonal_view(const Tensor& x, std::int64_t offset, int rows, int columns) {
  offset = std::clamp(offset, -x.size(rows), x.size(columns));
  const std::int64_t top = std::max<std::int64_t>(-offset, 0);
  const std::int64_t left = std::max<std::int64_t>(offset, 0);
  Shape shape = x.shape();
  Strides strides = x.strides();
  for (const int dim : {std::max(rows, columns), std::min(rows, columns)}) {
    shape.erase(dim);
    strides.erase(dim);
  }
  shape.push_back(std::min(x.size(rows) - top, x.size(columns) - left));
  strides.push_back(x.stride(rows) + x.stride(columns));
  return x.as_strided(shape, strides, top * x.stride(rows) + left * x.stride(columns));
}

Tensor keep_band(const Tensor& x, std::int64_t lowest, std::int64_t highest) {
  if (!is_floating(x.dtype())) {
    const Tensor matrix = ones({x.size(-2), x.size(-1)}, {.device = x.device()});
    const Tensor inside = cast(keep_band(matrix, lowest, highest), DType::boolean);
    return map(kernels::Where{}, inside, x, zeros({}, x.options()));
  }
  const auto bounded = [&](std::int64_t side) { return std::clamp(side, -x.size(-2), x.size(-1)); };
  Tensor y = Tensor::empty(x.shape(), x.options());
  kernels::launch(x.device(), kernels::Band{y, contiguous(x), bounded(lowest), bounded(highest)});
  return y;
}

Var band(const Op& op, const Var& x, std::int64_t lowest, std::int64_t highest) {
  check_alike(op.name, {{"the input", x.value()}});
  check_matrices(op.name, x);
  return record(
      op, keep_band(x.value(), lowest, highest), {x},
      [=](const Tensor& dy, Gradients inputs) { inputs[0].add(keep_band(dy, lowest, highest)); });
}

}  // namespace

Var dot(const Var& a, const Var& b) {
  check_operands("dot", {{"left", a.value()}, {"right", b.value()}});
  if (a.dim() != 1 || a.shape() != b.shape()) {
    fail("dot: expected two vectors of one length, got {} and {}", to_string(a.shape()),
         to_string(b.shape()));
  }
  const auto backward = [left = keep_for(b, a.value()), right = keep_for(a, b.value())](
                            const Tensor& dy, Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(map(kernels::Multiply{}, right, dy));
    if (inputs[1].needed()) inputs[1].add(map(kernels::Multiply{}, left, dy));
  };
  const Tensor y = kernels::sum_to(map(kernels::Multiply{}, a.value(), b.value()), {});
  return record("dot", y, {a, b}, backward);
}

Var outer(const Var& a, const Var& b) {
  check_operands("outer", {{"left", a.value()}, {"right", b.value()}});
  if (a.dim() != 1 || b.dim() != 1) {
    fail("outer: expected two vectors, got {} and {}", to_string(a.shape()), to_string(b.shape()));
  }
  const auto backward = [left = keep_for(b, a.value()), right = keep_for(a, b.value())](
                            const Tensor& dy, Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(matmul(dy, right).value());
    if (inputs[1].needed()) inputs[1].add(matmul(left, dy).value());
  };
  const Tensor y = Tensor::empty({a.size(0), b.size(0)}, a.value().options());
  kernels::launch(y.device(), kernels::Outer{y, contiguous(a.value()), contiguous(b.value())});
  return record("outer", y, {a, b}, backward);
}

Var norm(const Var& x, const Axes& axes, bool keepdim) {
  check_operands("norm", {{"the input", x.value()}});
  const ReducedShape reduction("norm", x.shape(), axes, keepdim);
  const Tensor y = kernels::norm_to(x.value(), reduction.kept);
  const auto backward = [x = x.value(), y](const Tensor& dy, Gradients inputs) {
    inputs[0].add(map(kernels::NormGradient{}, dy.view(y.shape()), x, y));
  };
  return record({"norm", {{"dims", reduction.dims}}}, y.view(reduction.result), {x}, backward);
}

Var trace(const Var& x) {
  check_alike("trace", {{"the input", x.value()}});
  check_matrices("trace", x);
  return sum(diagonal(x, 0, -2, -1), -1);
}

Var diagonal(const Var& x, std::int64_t offset, int dim1, int dim2) {
  check_alike("diagonal", {{"the input", x.value()}});
  check_matrices("diagonal", x);
  const int rows = checked_dim("diagonal", dim1, x.dim());
  const int columns = checked_dim("diagonal", dim2, x.dim());
  if (rows == columns)
    fail("diagonal: expected two different dimensions, got {} and {}", dim1, dim2);
  const auto backward = [=, order = memory_order(x.value())](const Tensor& dy, Gradients inputs) {
    add_sparsely(inputs[0], order, [&](const Tensor& dx) {
      const Tensor part = diagonal_view(dx, offset, rows, columns);
      kernels::map_into(part, kernels::Add{}, part, dy);
    });
  };
  return record({"diagonal", {{"offset", offset}, {"dims", Dims{rows, columns}}}},
                diagonal_view(x.value(), offset, rows, columns), {x}, backward);
}

Var tril(const Var& x, std::int64_t diagonal) {
  return band({"tril", {{"diagonal", diagonal}}}, x, std::numeric_limits<std::int64_t>::min(),
              diagonal);
}

Var triu(const Var& x, std::int64_t diagonal) {
  return band({"triu", {{"diagonal", diagonal}}}, x, diagonal,
              std::numeric_limits<std::int64_t>::max());
}

}  // namespace reel
