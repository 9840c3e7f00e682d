#include "reel/kernels/formulas.h"

#include "support.h"

namespace reel {
namespace {

using kernels::map;

struct Relation {
  std::string_view op;
  kernels::Compare formula;
};
constexpr Relation equal{"eq", {.equal = 1}};
constexpr Relation unequal{"ne", {.less = 1, .greater = 1, .unordered = 1}};
constexpr Relation less{"lt", {.less = 1}};
constexpr Relation at_most{"le", {.less = 1, .equal = 1}};
constexpr Relation greater{"gt", {.greater = 1}};
constexpr Relation at_least{"ge", {.equal = 1, .greater = 1}};

Var compare(const Relation& relation, const Var& a, const Var& b) {
  check_alike(relation.op, {{"left", a.value()}, {"right", b.value()}});
  broadcast_shapes(relation.op, a.shape(), b.shape());
  return record(relation.op, map(relation.formula, a.value(), b.value()), {a, b}, {});
}

Var compare(const Relation& relation, const Var& a, double b) {
  // Integers against 2.5, or bytes against -1: rounding the number would change the answer.
  if (!holds(a.dtype(), b)) return compare(relation, cast(a, DType::float64), b);
  return compare(relation, a, scalar_like(relation.op, a, b));
}

void check_mask(std::string_view op, const Operand& mask) {
  check_alike(op, {mask});
  if (mask.value.dtype() != DType::boolean) {
    fail("{}: {} must be boolean, got {}; make one with a comparison", op, mask.name,
         to_string(mask.value.dtype()));
  }
}

void check_masks(std::string_view op, const Var& a, const Var& b) {
  check_alike(op, {{"left", a.value()}, {"right", b.value()}});
  check_mask(op, {"each operand", a.value()});
  broadcast_shapes(op, a.shape(), b.shape());
}

}  // namespace

Var operator==(const Var& a, const Var& b) { return compare(equal, a, b); }
Var operator!=(const Var& a, const Var& b) { return compare(unequal, a, b); }
Var operator<(const Var& a, const Var& b) { return compare(less, a, b); }
Var operator<=(const Var& a, const Var& b) { return compare(at_most, a, b); }
Var operator>(const Var& a, const Var& b) { return compare(greater, a, b); }
Var operator>=(const Var& a, const Var& b) { return compare(at_least, a, b); }

Var operator==(const Var& a, double b) { return compare(equal, a, b); }
Var operator!=(const Var& a, double b) { return compare(unequal, a, b); }
Var operator<(const Var& a, double b) { return compare(less, a, b); }
Var operator<=(const Var& a, double b) { return compare(at_most, a, b); }
Var operator>(const Var& a, double b) { return compare(greater, a, b); }
Var operator>=(const Var& a, double b) { return compare(at_least, a, b); }

Var operator==(double a, const Var& b) { return compare(equal, b, a); }
Var operator!=(double a, const Var& b) { return compare(unequal, b, a); }
Var operator<(double a, const Var& b) { return compare(greater, b, a); }
Var operator<=(double a, const Var& b) { return compare(at_least, b, a); }
Var operator>(double a, const Var& b) { return compare(less, b, a); }
Var operator>=(double a, const Var& b) { return compare(at_most, b, a); }

Var operator&(const Var& a, const Var& b) {
  check_masks("and", a, b);
  return where(a, b, a);
}

Var operator|(const Var& a, const Var& b) {
  check_masks("or", a, b);
  return where(a, a, b);
}

Var operator~(const Var& mask) {
  check_mask("not", {"the input", mask.value()});
  return mask == 0;
}

Var where(const Var& mask, const Var& a, const Var& b) {
  constexpr std::string_view op = "where";
  const Operand condition{"the mask", mask.value()};
  check_mask(op, condition);
  check_alike(op, {{"the first choice", a.value()}, {"the second", b.value()}});
  check_same_device(op, condition, {"the choices", a.value()});
  broadcast_shapes(op, mask.shape(), broadcast_shapes(op, a.shape(), b.shape()));

  const auto backward = [mask = mask.value()](const Tensor& dy, Gradients inputs) {
    const Tensor zero = zeros({}, dy.options());
    if (inputs[1].needed()) inputs[1].add(map(kernels::Where{}, mask, dy, zero));
    if (inputs[2].needed()) inputs[2].add(map(kernels::Where{}, mask, zero, dy));
  };
  return record(op, map(kernels::Where{}, mask.value(), a.value(), b.value()), {mask, a, b},
                backward);
}

Var where(const Var& mask, const Var& a, double b) {
  return where(mask, a, scalar_like("where", a, b));
}

Var where(const Var& mask, double a, const Var& b) {
  return where(mask, scalar_like("where", b, a), b);
}

Var masked_fill(const Var& x, const Var& mask, double value) {
  constexpr std::string_view op = "masked_fill";
  check_mask(op, {"the mask", mask.value()});
  const Var filler = scalar_like(op, x, value);
  if (broadcast_shapes(op, x.shape(), mask.shape()) != x.shape()) {
    fail("{}: the mask {} does not broadcast to the input {}", op, to_string(mask.shape()),
         to_string(x.shape()));
  }
  return where(mask, filler, x);
}

}  // namespace reel
