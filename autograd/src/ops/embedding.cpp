#include "reel/autograd/functional.h"

#include "support.h"

namespace reel {

Var embedding(const Var& indices, const Var& weight, std::optional<std::int64_t> padding_idx) {
  constexpr std::string_view op = "embedding";
  const Operand table{"the weight", weight.value()};
  check_operands(op, {table});
  if (weight.dim() != 2) {
    fail("{}: expected a weight [count, width], got {}", op, to_string(weight.shape()));
  }
  if (!indices.defined()) fail("{}: the indices are undefined", op);
  check_same_device(op, table, {"the indices", indices.value()});
  if (indices.dtype() != DType::int64) {
    fail("{}: the indices must be int64, got {}; convert them with cast()", op,
         to_string(indices.dtype()));
  }
  Shape shape = indices.shape();
  shape.push_back(weight.size(1));
  const Var flat = reshape(indices, {indices.value().numel()});
  Var rows = reshape(index_select(weight, 0, flat), shape);
  if (!padding_idx) return rows;

  const std::int64_t count = weight.size(0);
  if (*padding_idx < -count || *padding_idx >= count) {
    fail("{}: padding_idx is {}, but the weight has {} rows", op, *padding_idx, count);
  }
  if (!rows.requires_grad()) return rows;
  return where(unsqueeze(indices, -1) == double((*padding_idx + count) % count), detach(rows),
               rows);
}

}  // namespace reel
