#include "reel/nn/batch_part.h"

#include "reel/core/thread_state.h"
#include "reel/kernels/tensors.h"

#include "store.h"

namespace reel::nn {

Var run_part(const Model& model, BatchPart part, const std::function<Var()>& forward) {
  const ScopedValue first_row(store_of(model)->first_row, part.first_row);
  if (part.last) return forward();

  std::map<std::string, Tensor> before = model.training_state();
  for (auto& [name, value] : before) value = clone(value);
  Var result = forward();
  for (const auto& [name, value] : model.training_state()) copy(value, before.at(name));
  return result;
}

}  // namespace reel::nn
