// The linear algebra that goes through the host. Only the factorisations and their solvers do: the
// products in a gradient stay on the device.
#include "reel/kernels/factorisations.h"

#include "reel/autograd/linalg.h"

#include "support.h"

namespace reel {
namespace {

using kernels::launch;
using Needs = kernels::Lu::Needs;

Shape batch_of(const Tensor& matrices) {
  return Shape(std::span(matrices.shape().begin(), matrices.dim() - 2));
}

Shape joined(Shape batch, const Shape& more) {
  for (const std::int64_t size : more) batch.push_back(size);
  return batch;
}

Tensor over_batch(const Tensor& matrices, const Shape& batch) {
  return matrices.expand(joined(batch, {matrices.size(-2), matrices.size(-1)}));
}

Var transposed(const Var& matrices) { return transpose(matrices, -1, -2); }

Var per_matrix(const Tensor& scalars) { return scalars.unsqueeze(-1).unsqueeze(-1); }

Tensor on_host(const Tensor& x) {
  return contiguous(x).to(x.device().is_dry_run() ? Device::cpu().dry_run() : Device::cpu());
}

Tensor finite_on_host(std::string_view op, std::string_view name, const Tensor& x) {
  Tensor host = on_host(x);
  launch(host.device(), kernels::ExpectFinite{op, name, host});
  return host;
}

Tensor matrices_on_host(std::string_view op, const Tensor& a) {
  check_operands(op, {{"the input", a}});
  if (a.dim() < 2) fail("{}: expected matrices [..., m, n], got {}", op, to_string(a.shape()));
  return finite_on_host(op, "the matrix", a);
}

Tensor square_on_host(std::string_view op, const Tensor& a) {
  if (a.defined() && (a.dim() < 2 || a.size(-2) != a.size(-1))) {
    fail("{}: expected square matrices [..., n, n], got {}", op, to_string(a.shape()));
  }
  return matrices_on_host(op, a);
}

Tensor symmetric_on_host(std::string_view op, const Tensor& a) {
  Tensor host = square_on_host(op, a);
  launch(host.device(), kernels::ExpectSymmetric{op, host});
  return host;
}

/// The `b` of a system a x = b.
struct RightSides {
  RightSides(std::string_view op, const Tensor& a, const Tensor& b) {
    check_operands(op, {{"the matrix", a}, {"the right-hand side", b}});
    if (a.dim() >= 2 && b.dim() >= 1) {
      are_vectors = b.dim() == 1 || b.shape() == joined(batch_of(a), {a.size(-2)});
    }
    if (a.dim() < 2 || b.dim() < 1 || b.size(are_vectors ? -1 : -2) != a.size(-2)) {
      fail(
          "{}: expected matrices [..., m, n] and right-hand sides [..., m] or [..., m, k], got {} "
          "and {}",
          op, to_string(a.shape()), to_string(b.shape()));
    }
    batch = broadcast_shapes(op, batch_of(a), batch_of(as_matrices(b)));
  }

  Tensor as_matrices(const Tensor& x) const { return are_vectors ? x.unsqueeze(-1) : x; }
  Tensor as_given(const Tensor& x) const { return are_vectors ? x.select(-1, 0) : x; }

  bool are_vectors = false;
  Shape batch;
};

/// The results are on the host, and the input is not kept.
kernels::Lu factorise(std::string_view op, const Tensor& a, Needs needs) {
  const Tensor host = square_on_host(op, a);
  const auto for_each_matrix = [&](const Shape& shape, DType dtype) {
    return Tensor::empty(joined(batch_of(a), shape), {dtype, host.device()});
  };
  const std::int64_t n = a.size(-1);
  kernels::Lu lu{.op = op,
                 .needs = needs,
                 .factors = {.triangles = for_each_matrix({n, n}, a.dtype()),
                             .scales = for_each_matrix({2, n}, a.dtype()),
                             .order = for_each_matrix({1, n}, DType::int64)},
                 .determinant = for_each_matrix({}, a.dtype()),
                 .sign = for_each_matrix({}, a.dtype()),
                 .logarithm = for_each_matrix({}, a.dtype()),
                 .a = host};
  launch(host.device(), lu);
  lu.a = {};
  return lu;
}

Tensor invert(const kernels::LuFactors& factors, Device device) {
  const Tensor x = Tensor::empty(factors.triangles.shape(), factors.triangles.options());
  launch(x.device(), kernels::LuSolve{.x = x, .factors = factors});
  return x.to(device);
}

/// On the host.
Tensor substitute(const kernels::LuFactors& factors, const Tensor& b, const Shape& batch,
                  bool transposed) {
  const Tensor sides = over_batch(b, batch);
  Tensor x = Tensor::empty(sides.shape(), b.options());
  const kernels::LuFactors broadcast{.triangles = over_batch(factors.triangles, batch),
                                     .scales = over_batch(factors.scales, batch),
                                     .order = over_batch(factors.order, batch)};
  launch(x.device(), kernels::LuSolve{x, broadcast, sides, transposed});
  return x;
}

SignedLogDet log_determinant(std::string_view op, const Var& a, Needs needs) {
  const kernels::Lu lu = factorise(op, a.value(), needs);
  const auto backward = [factors = lu.factors](const Tensor& dy, Gradients inputs) {
    inputs[0].add((transposed(invert(factors, dy.device())) * per_matrix(dy)).value());
  };
  return {lu.sign.to(a.device()), record(op, lu.logarithm.to(a.device()), {a}, backward)};
}

auto no_gradient(std::string_view op) {
  return [op](const auto&, Gradients) {
    fail("backward: {} has no gradient; detach() its input to treat the result as a constant", op);
  };
}

kernels::SymmetricEigen decompose(std::string_view op, const Var& a, bool with_vectors) {
  const Tensor host = symmetric_on_host(op, a.value());
  kernels::SymmetricEigen eigen{
      .op = op,
      .values = Tensor::empty(joined(batch_of(host), {a.size(-1)}), host.options()),
      .vectors = with_vectors ? Tensor::empty(a.shape(), host.options()) : Tensor(),
      .a = host};
  launch(host.device(), eigen);
  return eigen;
}

}  // namespace

Var solve(const Var& a, const Var& b) {
  const RightSides sides("solve", a.value(), b.value());
  const Tensor host_b = finite_on_host("solve", "the right-hand side", b.value());
  const kernels::LuFactors factors = factorise("solve", a.value(), Needs::regular).factors;
  const Tensor x = substitute(factors, sides.as_matrices(host_b), sides.batch, /*transposed=*/false)
                       .to(a.device());

  const auto backward = [sides, factors, x = keep_for(a, x)](const Tensor& dy, Gradients inputs) {
    const Tensor db =
        substitute(factors, sides.as_matrices(on_host(dy)), sides.batch, /*transposed=*/true)
            .to(dy.device());
    if (inputs[0].needed()) inputs[0].add(matmul(-Var(db), transposed(x)).value());
    inputs[1].add(sides.as_given(db));
  };
  return record("solve", sides.as_given(x), {a, b}, backward);
}

Var inverse(const Var& a) {
  const Tensor y = invert(factorise("inverse", a.value(), Needs::regular).factors, a.device());
  return record("inverse", y, {a}, [y](const Tensor& dy, Gradients inputs) {
    inputs[0].add(matmul(transposed(y), matmul(-Var(dy), transposed(y))).value());
  });
}

Var det(const Var& a) {
  const Tensor y = factorise("det", a.value(), Needs::nothing).determinant.to(a.device());
  return record("det", y, {a}, [a = a.value(), y](const Tensor& dy, Gradients inputs) {
    const kernels::Lu lu = factorise("the gradient of det", a, Needs::regular);
    const Var scale = per_matrix(dy) * per_matrix(y);
    inputs[0].add((transposed(invert(lu.factors, dy.device())) * scale).value());
  });
}

Var logdet(const Var& a) {
  return log_determinant("logdet", a, Needs::positive_determinant).logabsdet;
}

SignedLogDet slogdet(const Var& a) { return log_determinant("slogdet", a, Needs::regular); }

// With P the symmetric matrix that has the lower triangle of L' dL / 2, the gradient is
// inverse(L)' P inverse(L).
Var cholesky(const Var& a) {
  const Tensor host = symmetric_on_host("cholesky", a.value());
  const Tensor upper = Tensor::empty(a.shape(), host.options());
  launch(host.device(), kernels::Cholesky{upper, host});

  const Tensor y = upper.to(a.device()).transpose(-1, -2);
  return record("cholesky", y, {a}, [y, upper](const Tensor& dy, Gradients inputs) {
    const Var half = matmul(transposed(y), tril(dy)) / 2;
    const Var middle = tril(half) + transposed(tril(half, -1));
    const Var undo = invert(factorise("cholesky", upper, Needs::nothing).factors, dy.device());
    inputs[0].add(matmul(undo, matmul(middle, transposed(undo))).value());
  });
}

Eigensystem eigh(const Var& a) {
  const kernels::SymmetricEigen eigen = decompose("eigh", a, /*with_vectors=*/true);
  const Vars parts =
      record_outputs("eigh", {eigen.values.to(a.device()), eigen.vectors.to(a.device())}, {a},
                     no_gradient("eigh"));
  return {parts[0], parts[1]};
}

Var eigvalsh(const Var& a) {
  const Tensor values = decompose("eigvalsh", a, /*with_vectors=*/false).values;
  return record("eigvalsh", values.to(a.device()), {a}, no_gradient("eigvalsh"));
}

Var sqrtm(const Var& a) {
  const Tensor host = symmetric_on_host("sqrtm", a.value());
  const Tensor root = Tensor::empty(a.shape(), host.options());
  launch(host.device(), kernels::SymmetricRoot{root, host});
  return record("sqrtm", root.to(a.device()), {a}, no_gradient("sqrtm"));
}

Var pinv(const Var& a) {
  const Tensor host = matrices_on_host("pinv", a.value());
  const Tensor x = Tensor::empty(joined(batch_of(host), {a.size(-1), a.size(-2)}), host.options());
  launch(host.device(), kernels::LeastSquares{.x = x, .a = host});
  return record("pinv", x.to(a.device()), {a}, no_gradient("pinv"));
}

Var lstsq(const Var& a, const Var& b) {
  const RightSides sides("lstsq", a.value(), b.value());
  const Tensor host_a = matrices_on_host("lstsq", a.value());
  const Tensor host_b =
      sides.as_matrices(finite_on_host("lstsq", "the right-hand side", b.value()));
  const Tensor x =
      Tensor::empty(joined(sides.batch, {a.size(-1), host_b.size(-1)}), host_a.options());
  launch(x.device(),
         kernels::LeastSquares{
             .x = x, .a = over_batch(host_a, sides.batch), .b = over_batch(host_b, sides.batch)});
  return record("lstsq", sides.as_given(x.to(a.device())), {a, b}, no_gradient("lstsq"));
}

}  // namespace reel
