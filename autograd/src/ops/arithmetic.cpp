#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

using kernels::map;

template <class Formula>
Tensor combine(std::string_view op, Formula formula, const Var& a, const Var& b) {
  check_operands(op, {{"left", a.value()}, {"right", b.value()}});
  broadcast_shapes(op, a.shape(), b.shape());
  return map(formula, a.value(), b.value());
}

Var scalar_like(const Var& like, double value) { return full({}, value, like.value().options()); }

Tensor scaled(const Tensor& tensor, double factor) {
  return map(kernels::Scale{.factor = factor}, tensor);
}

}  // namespace

Var operator+(const Var& a, const Var& b) {
  return record("add", combine("add", kernels::Add{}, a, b), {a, b},
                [](const Tensor& dy, Gradients inputs) {
                  inputs[0].add(dy);
                  inputs[1].add(dy);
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
  check_operands("mul", {{"the input", a.value()}});
  return record("mul", scaled(a.value(), b), {a},
                [b](const Tensor& dy, Gradients inputs) { inputs[0].add(scaled(dy, b)); });
}

Var operator+(const Var& a, double b) { return a + scalar_like(a, b); }
Var operator-(const Var& a, double b) { return a - scalar_like(a, b); }
Var operator/(const Var& a, double b) { return a / scalar_like(a, b); }
Var operator+(double a, const Var& b) { return b + a; }
Var operator-(double a, const Var& b) { return scalar_like(b, a) - b; }
Var operator*(double a, const Var& b) { return b * a; }
Var operator/(double a, const Var& b) { return scalar_like(b, a) / b; }
Var operator-(const Var& x) { return x * -1.0; }

}  // namespace reel
