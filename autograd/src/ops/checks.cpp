#include "support.h"

namespace reel {

void check_same_device(std::string_view op, const Operand& first, const Operand& other) {
  if (other.value.defined() && other.value.device() != first.value.device()) {
    fail("{}: {} is on {}, {} on {}; move one with .to()", op, first.name,
         to_string(first.value.device()), other.name, to_string(other.value.device()));
  }
}

void check_alike(std::string_view op, std::initializer_list<Operand> operands) {
  const Operand& first = *operands.begin();
  for (const Operand& operand : operands) {
    if (!operand.value.defined()) {
      if (operand.optional) continue;
      fail("{}: {} is undefined", op, operand.name);
    }
    check_same_device(op, first, operand);
    if (operand.value.dtype() != first.value.dtype()) {
      fail("{}: {} is {}, {} is {}; convert one with cast()", op, first.name,
           to_string(first.value.dtype()), operand.name, to_string(operand.value.dtype()));
    }
  }
}

void check_operands(std::string_view op, std::initializer_list<Operand> operands) {
  check_alike(op, operands);
  const Operand& first = *operands.begin();
  if (!is_floating(first.value.dtype())) {
    fail("{}: expected float32 or float64, but {} is {}; convert it with cast()", op, first.name,
         to_string(first.value.dtype()));
  }
}

void check_shape(std::string_view op, const Operand& operand, const Shape& expected) {
  if (operand.value.defined() && operand.value.shape() != expected) {
    fail("{}: expected {} of shape {}, got {}", op, operand.name, to_string(expected),
         to_string(operand.value.shape()));
  }
}

Var scalar_like(std::string_view op, const Var& like, double value) {
  check_alike(op, {{"the input", like.value()}});
  if (!holds(like.dtype(), value)) {
    fail("{}: the input is {}, which cannot hold {}; convert it with cast()", op,
         to_string(like.dtype()), value);
  }
  return full({}, value, like.value().options());
}

}  // namespace reel
