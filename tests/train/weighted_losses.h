#pragma once

#include <map>
#include <string>

#include "reel/autograd/functional.h"
#include "reel/kernels/tensors.h"
#include "reel/train/evaluate.h"

namespace reel::testing {

/// Losses of three classes that divide by something other than the number of rows.
inline std::map<std::string, Loss> weighted_losses(TensorOptions options) {
  const Tensor weight = cast(Tensor::from<float>({1, 19, 0.5}), options.dtype).to(options.device);
  return {{"weight", cross_entropy.with({.weight = weight, .label_smoothing = 0.1})},
          {"ignore_index", cross_entropy.with({.ignore_index = 0})},
          {"both, in a lambda",
           [=](const Var& logits, const Var& y) {
             return nll_loss(log_softmax(logits), y, {.weight = weight, .ignore_index = 2});
           }},
          {"a sum of terms, one with targets of its own", [=](const Var& logits, const Var& y) {
             return 0.5 * cross_entropy(logits, y, {.weight = weight}) + mean(square(logits)) +
                    cross_entropy(logits, where(y == 1, -100.0, y), {.ignore_index = -100});
           }}};
}

}  // namespace reel::testing
