#include "reel/train/recipe.h"

#include "reel/autograd/functional.h"
#include "reel/core/registry.h"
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

template <class Optimizer, class Options>
nn::Optimizer optimizer_with(std::vector<Parameter> parameters, const OptimizerSettings& settings) {
  return Optimizer(std::move(parameters), options_from<Options>(settings));
}

Registry<OptimizerType>& optimizers() {
  static Registry<OptimizerType> registry(
      "optimizer", {{"sgd", optimizer_with<nn::Sgd, nn::SgdOptions>},
                    {"adam", optimizer_with<nn::Adam, nn::AdamOptions>},
                    {"adamw", optimizer_with<nn::AdamW, nn::AdamWOptions>},
                    {"rmsprop", optimizer_with<nn::Rmsprop, nn::RmspropOptions>}});
  return registry;
}

struct LossType {
  LossKind kind;
  Loss loss;
};

Registry<LossType>& losses() {
  using enum LossKind;
  static Registry<LossType> registry("loss", {{"cross-entropy", {softmax, cross_entropy}},
                                              {"bce", {sigmoid, binary_cross_entropy_with_logits}},
                                              {"mse", {values, mse_loss}},
                                              {"mae", {values, l1_loss}},
                                              {"huber", {values, huber_loss}}});
  return registry;
}

}  // namespace

void register_optimizer(const std::string& name, OptimizerType make) {
  optimizers().add(name, std::move(make));
}

std::vector<std::string> optimizer_names() { return optimizers().names(); }

nn::Optimizer make_optimizer(const nn::Model& model, const OptimizerSettings& settings) {
  return optimizers().at(settings.name)(model.parameters(), settings);
}

void register_loss(const std::string& name, LossKind kind, Loss loss) {
  losses().add(name, {kind, std::move(loss)});
}

std::vector<std::string> loss_names() { return losses().names(); }

LossKind loss_kind(std::string_view name) { return losses().at(name).kind; }

Loss make_loss(std::string_view name, nn::Output output) {
  const LossType type = losses().at(name);
  if (type.kind != LossKind::values || output == nn::Output::logits) return type.loss;
  const Loss of_outputs = [loss = type.loss, output](const Var& logits, const Var& target) {
    return loss(output == nn::Output::sigmoid ? sigmoid(logits) : softmax(logits), target);
  };
  return type.loss.is_replayable() ? replayable(of_outputs) : of_outputs;
}

}  // namespace reel
