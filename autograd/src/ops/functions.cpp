#include "reel/kernels/functions.h"

#include <cmath>

#include "reel/autograd/elementwise.h"
#include "reel/autograd/ops.h"
#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

void check_bounds(std::string_view op, double min, double max) {
  if (min <= max) return;
  fail("{}: min must not be above max, got {} and {}", op, min, max);
}

}  // namespace

Var exp(const Var& x) { return elementwise("exp", kernels::Exp{}, x); }
Var log(const Var& x) { return elementwise("log", kernels::Log{}, x); }
Var sqrt(const Var& x) { return elementwise("sqrt", kernels::Sqrt{}, x); }
Var square(const Var& x) { return elementwise("square", kernels::Square{}, x); }
Var abs(const Var& x) { return elementwise("abs", kernels::Abs{}, x); }
Var sin(const Var& x) { return elementwise("sin", kernels::Sin{}, x); }
Var cos(const Var& x) { return elementwise("cos", kernels::Cos{}, x); }
Var sigmoid(const Var& x) { return elementwise("sigmoid", kernels::Sigmoid{}, x); }
Var logsigmoid(const Var& x) { return elementwise("logsigmoid", kernels::LogSigmoid{}, x); }
Var tanh(const Var& x) { return elementwise("tanh", kernels::Tanh{}, x); }
Var silu(const Var& x) { return elementwise("silu", kernels::Silu{}, x); }
Var gelu(const Var& x) { return elementwise("gelu", kernels::Gelu{}, x); }
Var gelu_tanh(const Var& x) { return elementwise("gelu_tanh", kernels::GeluTanh{}, x); }

Var swiglu(const Var& gate, const Var& value) {
  check_operands("swiglu", {{"the gate", gate.value()}, {"the value", value.value()}});
  check_shape("swiglu", {"a value", value.value()}, gate.shape());
  const auto backward = [gate = gate.value(), value = keep_for(gate, value.value())](
                            const Tensor& dy, Gradients inputs) {
    using kernels::map;
    if (inputs[0].needed()) inputs[0].add(map(kernels::SwigluGateGradient{}, dy, gate, value));
    if (inputs[1].needed()) inputs[1].add(map(kernels::Swiglu{}, gate, dy));
  };
  return record("swiglu", kernels::map(kernels::Swiglu{}, gate.value(), value.value()),
                {gate, value}, backward);
}

Var relu(const Var& x) {
  check_operands("relu", {{"the input", x.value()}});
  return record(
      {"relu", {}, Activation::relu}, kernels::map(kernels::Relu{}, x.value()), {x},
      [](OutputGradient& dy, Gradients inputs) { inputs[0].add(dy.through_activation()); });
}

Var activate(const Var& x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::relu: return relu(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::silu: return silu(x);
    case Activation::gelu: return gelu(x);
    case Activation::gelu_tanh: return gelu_tanh(x);
  }
  return x;
}

// The usual exponents are spared the general power, which does not vectorise.
Var pow(const Var& base, double exponent) {
  if (exponent == 0.5) return elementwise({"pow", {{"exponent", exponent}}}, kernels::Sqrt{}, base);
  if (exponent == std::floor(exponent) && exponent >= -6 && exponent <= 7 && exponent != 0) {
    return elementwise({"pow", {{"exponent", exponent}}}, kernels::SmallPower{exponent}, base);
  }
  check_operands("pow", {{"the input", base.value()}});
  return pow(base, full({}, exponent, base.value().options()));
}

Var clamp(const Var& x, double min, double max) {
  check_bounds("clamp", min, max);
  return elementwise({"clamp", {{"min", min}, {"max", max}}}, kernels::Clamp{min, max}, x);
}

Var hardtanh(const Var& x, double min, double max) {
  check_bounds("hardtanh", min, max);
  return elementwise({"hardtanh", {{"min", min}, {"max", max}}}, kernels::HardTanh{min, max}, x);
}

Var leaky_relu(const Var& x, double negative_slope) {
  return elementwise({"leaky_relu", {{"negative_slope", negative_slope}}},
                     kernels::LeakyRelu{negative_slope}, x);
}

Var softplus(const Var& x, double beta, double threshold) {
  if (beta == 0 || !std::isfinite(beta)) {
    fail("softplus: beta must be finite and not zero, got {}", beta);
  }
  return elementwise({"softplus", {{"beta", beta}, {"threshold", threshold}}},
                     kernels::Softplus{beta, threshold}, x);
}

}  // namespace reel
