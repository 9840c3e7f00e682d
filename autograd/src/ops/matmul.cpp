#include "reel/autograd/gradient_factors.h"
#include "reel/kernels/fused.h"
#include "reel/kernels/gemm.h"

#include "node.h"
#include "support.h"

namespace reel {
namespace {

Shape without_last(Shape shape, int count) {
  while (count-- > 0) shape.erase(shape.size() - 1);
  return shape;
}

Shape with_last(Shape shape, const Shape& more) {
  for (const std::int64_t size : more) shape.push_back(size);
  return shape;
}

Tensor gemm_operand(Tensor matrices) {
  if (!kernels::is_gemm_operand(matrices)) matrices = contiguous(matrices);
  return matrices;
}

// [..., m, n] broadcast over `batch`, as [batches, m, n].
Tensor as_batch(const Tensor& matrices, const Shape& batch) {
  const Shape matrix{matrices.size(-2), matrices.size(-1)};
  const Tensor expanded = gemm_operand(matrices).expand(with_last(batch, matrix));
  return gemm_operand(reshape(expanded, with_last({batch.numel()}, matrix)));
}

// [..., n] as [1, rows, n].
Tensor as_rows(const Tensor& tensor) {
  if (tensor.dim() == 2) return gemm_operand(tensor.unsqueeze(0));
  return gemm_operand(
      reshape(tensor, {1, without_last(tensor.shape(), 1).numel(), tensor.size(-1)}));
}

Tensor product(const Tensor& a, const Tensor& b) {
  const Shape batch =
      broadcast_shapes("matmul", without_last(a.shape(), 2), without_last(b.shape(), 2));
  Tensor out = Tensor::empty(with_last(batch, {a.size(-2), b.size(-1)}), a.options());
  kernels::launch(
      out.device(),
      kernels::Gemm{.out = as_batch(out, batch), .a = as_batch(a, batch), .b = as_batch(b, batch)});
  return out;
}

void add_gemm(const Gradient& gradient, const Dims& order, const Tensor& a, const Tensor& b) {
  if (keep_as_factors(gradient, a, b)) return;
  gradient.write(order, [&](const Gradient::Target& target) {
    kernels::launch(
        a.device(),
        kernels::Gemm{
            .out = as_rows(target.tensor), .a = a, .b = b, .accumulate = target.accumulate});
  });
}

// Whether a GPU makes the gradients of a layer's weight and bias in one launch. `x` is as_rows().
bool is_small_on_gpu(const Tensor& x, std::int64_t out, Gradients inputs) {
  return inputs[1].needed() && inputs[2].needed() && kernels::has_fused_kernels(x.device()) &&
         kernels::is_row_major(x) && kernels::is_small_gemm(out, x.size(2), x.size(1));
}

void add_weight_and_bias(const Tensor& dz, const Tensor& x, Gradients inputs) {
  inputs[1].write({0, 1}, [&](const Gradient::Target& weight) {
    inputs[2].write({0}, [&](const Gradient::Target& bias) {
      launch_fused(x.device(), kernels::LinearGradients{.dweight = weight.tensor,
                                                        .dbias = bias.tensor,
                                                        .dz = dz.select(0, 0),
                                                        .x = x.select(0, 0),
                                                        .accumulate_weight = weight.accumulate,
                                                        .accumulate_bias = bias.accumulate});
    });
  });
}

}  // namespace

Var matmul(const Var& a, const Var& b) {
  check_operands("matmul", {{"left", a.value()}, {"right", b.value()}});
  if (a.dim() == 0 || b.dim() == 0) {
    fail("matmul: expected vectors or matrices, got {} x {}", to_string(a.shape()),
         to_string(b.shape()));
  }
  if (a.size(-1) != b.size(b.dim() == 1 ? 0 : -2)) {
    fail("matmul: inner sizes differ: {} x {}", to_string(a.shape()), to_string(b.shape()));
  }
  if (b.dim() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.dim() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);
  // One matrix for the whole batch is one product, and so is its gradient.
  if (b.dim() == 2) return linear(a, transpose(b, 0, 1));

  const auto backward = [left = keep_for(b, a.value()), right = keep_for(a, b.value())](
                            const Tensor& dy, Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(product(dy, right.transpose(-1, -2)));
    if (inputs[1].needed()) inputs[1].add(product(left.transpose(-1, -2), dy));
  };
  return record("matmul", product(a.value(), b.value()), {a, b}, backward);
}

Var linear(const Var& x, const Var& weight, const Var& bias, LinearOptions options) {
  check_operands("linear", {{"the input", x.value()},
                            {"the weight", weight.value()},
                            {"the bias", bias.value(), /*optional=*/true}});
  const bool transposed = options.transposed;
  if (x.dim() < 1 || weight.dim() != 2 || x.size(-1) != weight.size(transposed ? 0 : 1)) {
    fail("linear: expected an input [..., in] and a weight {}, got {} and {}",
         transposed ? "[in, out]" : "[out, in]", to_string(x.shape()), to_string(weight.shape()));
  }
  const Tensor matrix = as_rows(transposed ? weight.value().transpose(0, 1) : weight.value());
  check_shape("linear", {"a bias", bias.value()}, {matrix.size(1)});

  const Tensor rows = as_rows(x.value());
  Shape shape = x.shape();
  shape[x.dim() - 1] = matrix.size(1);
  const Tensor y = Tensor::empty(shape, rows.options());
  const bool has_gradient = x.requires_grad() || weight.requires_grad() || bias.requires_grad();
  const Tensor slope =
      keeps_slope(options.activation) && has_gradient && detail::Access::is_recording()
          ? empty_like(y)
          : Tensor();
  kernels::launch(y.device(), kernels::Gemm{.out = as_rows(y),
                                            .a = rows,
                                            .b = matrix.transpose(1, 2),
                                            .bias = contiguous_if_defined(bias.value()),
                                            .activation = options.activation,
                                            .slope = slope});

  const auto backward = [rows = keep_for(weight, rows), matrix = keep_for(x, matrix),
                         weight_order = memory_order(weight.value()),
                         transposed](OutputGradient& dy, Gradients inputs) {
    const Dims order = natural_order(dy.value.dim());
    const bool is_small = !transposed && is_small_on_gpu(rows, dy.value.size(-1), inputs);
    const Tensor dz = as_rows(is_small ? contiguous(dy.through_activation())
                                       : through_activation_and_bias(dy, inputs[2], order));
    add_gemm(inputs[0], order, dz, matrix);
    if (is_small) return add_weight_and_bias(dz, rows, inputs);
    if (!inputs[1].needed()) return;
    if (transposed) return add_gemm(inputs[1], weight_order, rows.transpose(1, 2), dz);
    add_gemm(inputs[1], weight_order, dz.transpose(1, 2), rows);
  };
  if (transposed) {
    return record({"linear", {{"transposed", 1}}, options.activation, slope}, y, {x, weight, bias},
                  backward);
  }
  return record({"linear", {}, options.activation, slope}, y, {x, weight, bias}, backward);
}

}  // namespace reel
