#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

using kernels::map;

template <class Formula>
Tensor combine(std::string_view op, Formula formula, const Var& a, const Var& b) {
  const bool integers = Formula::signature.takes == kernels::Takes::numbers &&
                        (a.dtype() == DType::int32 || a.dtype() == DType::int64);
  (integers ? check_alike : check_operands)(op, {{"left", a.value()}, {"right", b.value()}});
  broadcast_shapes(op, a.shape(), b.shape());
  return map(formula, a.value(), b.value());
}

Tensor scaled(const Tensor& tensor, double factor) {
  return map(kernels::Scale{.factor = factor}, tensor);
}

Var winner(std::string_view op, double sign, const Var& a, const Var& b) {
  const auto backward = [a = a.value(), b = b.value(),
                         share = kernels::WinnerGradient{.sign = sign}](const Tensor& dy,
                                                                        Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(map(share, dy, a, b));
    if (inputs[1].needed()) inputs[1].add(map(share, dy, b, a));
  };
  return record(op, combine(op, kernels::Winner{.sign = sign}, a, b), {a, b}, backward);
}

}  // namespace

Var operator+(const Var& a, const Var& b) {
  return record("add", combine("add", kernels::Add{}, a, b), {a, b},
                [](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(dy);
                  inputs[1].add(dy);
                });
}

Var add_relu(const Var& a, const Var& b) {
  return record({"add", {}, Activation::relu}, combine("add_relu", kernels::AddRelu{}, a, b),
                {a, b}, [](OutputGradient& dy, Gradients inputs) {
                  const Tensor& dz = dy.through_activation();
                  inputs[0].add(dz);
                  inputs[1].add(dz);
                });
}

Var operator-(const Var& a, const Var& b) {
  return record("sub", combine("sub", kernels::Subtract{}, a, b), {a, b},
                [](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(dy);
                  if (inputs[1].needed()) inputs[1].add(scaled(dy, -1));
                });
}

Var operator*(const Var& a, const Var& b) {
  const auto backward = [left = keep_for(b, a.value()), right = keep_for(a, b.value())](
                            const Tensor& dy, Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(map(kernels::Multiply{}, dy, right));
    if (inputs[1].needed()) inputs[1].add(map(kernels::Multiply{}, dy, left));
  };
  return record("mul", combine("mul", kernels::Multiply{}, a, b), {a, b}, backward);
}

Var operator/(const Var& a, const Var& b) {
  const Tensor y = combine("div", kernels::Divide{}, a, b);
  const auto backward = [y = keep_for(b, y), divisor = b.value()](const Tensor& dy,
                                                                  Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(map(kernels::Divide{}, dy, divisor));
    if (inputs[1].needed()) inputs[1].add(map(kernels::DivisorGradient{}, dy, y, divisor));
  };
  return record("div", y, {a, b}, backward);
}

Var operator*(const Var& a, double b) {
  if (!a.defined() || !is_floating(a.dtype())) return a * scalar_like("mul", a, b);
  return record({"mul", {{"factor", b}}}, scaled(a.value(), b), {a},
                [b](const Tensor& dy, Gradients inputs) { inputs[0].add(scaled(dy, b)); });
}

Var operator+(const Var& a, double b) { return a + scalar_like("add", a, b); }
Var operator-(const Var& a, double b) { return a - scalar_like("sub", a, b); }
Var operator/(const Var& a, double b) { return a / scalar_like("div", a, b); }
Var operator+(double a, const Var& b) { return b + a; }
Var operator-(double a, const Var& b) { return scalar_like("sub", b, a) - b; }
Var operator*(double a, const Var& b) { return b * a; }
Var operator/(double a, const Var& b) { return scalar_like("div", b, a) / b; }
Var operator-(const Var& x) { return x * -1.0; }

Var pow(const Var& base, const Var& exponent) {
  const auto backward = [a = base.value(), b = exponent.value()](const Tensor& dy,
                                                                 Gradients inputs) {
    if (inputs[0].needed()) inputs[0].add(map(kernels::BaseGradient{}, dy, a, b));
    if (inputs[1].needed()) inputs[1].add(map(kernels::ExponentGradient{}, dy, a, b));
  };
  return record("pow", combine("pow", kernels::Power{}, base, exponent), {base, exponent},
                backward);
}

Var pow(double base, const Var& exponent) {
  return pow(scalar_like("pow", exponent, base), exponent);
}

Var maximum(const Var& a, const Var& b) { return winner("maximum", 1, a, b); }

Var minimum(const Var& a, const Var& b) { return winner("minimum", -1, a, b); }

}  // namespace reel
