#include "reel/nn/batch_part.h"

#include "reel/kernels/tensors.h"

#include "scoped_value.h"
#include "store.h"

namespace reel::nn {

Var logits_of_part(const Model& model, const Var& x, BatchPart part) {
  const ScopedValue first_row(store_of(model)->first_row, part.first_row);
  if (part.last) return model.logits(x);

  std::map<std::string, Tensor> before = model.training_state();
  for (auto& [name, value] : before) value = clone(value);
  Var logits = model.logits(x);
  for (const auto& [name, value] : model.training_state()) copy(value, before.at(name));
  return logits;
}

}  // namespace reel::nn
