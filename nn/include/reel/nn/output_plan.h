#pragma once

#include "reel/autograd/tape.h"
#include "reel/nn/description.h"

namespace reel {

/// What a described model gives for one sample, from a dry run.
struct OutputPlan {
  Shape shape;
  nn::Output output;
};

/// Of the described model, in evaluation mode.
inline OutputPlan plan_output(const nn::Description& description, const nn::Vocabulary& words) {
  const Device twin = Device::cpu().dry_run();
  nn::Model model = nn::build_model(description, {.device = twin}, words);
  model.eval();
  Shape batch = description.input;
  batch.insert(0, 1);
  const NoGrad no_grad;
  Shape shape = model.logits(Tensor::empty(batch, {.device = twin})).shape();
  shape.erase(0);
  return {shape, model.output()};
}

}  // namespace reel
