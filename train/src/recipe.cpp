#include "reel/train/recipe.h"

#include "reel/autograd/functional.h"
#include "reel/core/fail.h"
#include "reel/train/replay.h"

namespace reel {
namespace {

// Changes those of the optimizer's defaults for which there is a setting.
template <class Options>
Options options_from(const OptimizerSettings& settings) {
  Options options;
  options.lr = settings.lr.value_or(options.lr);
  options.weight_decay = settings.weight_decay.value_or(options.weight_decay);
  if constexpr (requires { options.momentum; }) {
    options.momentum = settings.momentum.value_or(options.momentum);
  }
  if constexpr (requires { options.betas; }) {
    options.betas = {settings.beta1.value_or(options.betas[0]),
                     settings.beta2.value_or(options.betas[1])};
  }
  if constexpr (requires { options.eps; }) options.eps = settings.eps.value_or(options.eps);
  if constexpr (requires { options.nesterov; }) options.nesterov = settings.nesterov;
  return options;
}

}  // namespace

nn::Optimizer make_optimizer(const nn::Model& model, const OptimizerSettings& settings) {
  const std::string& name = settings.name;
  const std::vector<Parameter> parameters = model.parameters();
  if (name == "sgd") return nn::Sgd(parameters, options_from<nn::SgdOptions>(settings));
  if (name == "adam") return nn::Adam(parameters, options_from<nn::AdamOptions>(settings));
  if (name == "adamw") return nn::AdamW(parameters, options_from<nn::AdamWOptions>(settings));
  if (name == "rmsprop") return nn::Rmsprop(parameters, options_from<nn::RmspropOptions>(settings));
  fail("unknown optimizer '{}'; use sgd, adam, adamw or rmsprop", name);
}

Loss make_loss(std::string_view name, nn::Output output) {
  if (name == "cross-entropy") return cross_entropy;
  if (name == "bce") return binary_cross_entropy_with_logits;
  if (name != "mse") fail("unknown loss '{}'; use cross-entropy, bce or mse", name);
  return replayable([output](const Var& logits, const Var& target) {
    if (output == nn::Output::logits) return mse_loss(logits, target);
    return mse_loss(output == nn::Output::sigmoid ? sigmoid(logits) : softmax(logits), target);
  });
}

}  // namespace reel
