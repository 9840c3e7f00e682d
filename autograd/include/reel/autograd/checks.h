// The checks that an op makes before it launches a kernel.
#pragma once

#include <initializer_list>
#include <string_view>

#include "reel/core/tensor.h"

namespace reel {

/// An op's input, with what an error calls it: "the weight".
struct Operand {
  std::string_view name;
  const Tensor& value;
  bool optional = false;
};

/// Each is defined unless optional, and all share one device and one floating-point dtype.
void check_operands(std::string_view op, std::initializer_list<Operand> operands);

/// An undefined `other` or `operand` passes.
void check_same_device(std::string_view op, const Operand& first, const Operand& other);
void check_shape(std::string_view op, const Operand& operand, const Shape& expected);

}  // namespace reel
