// Training set up from names and numbers, as flags and configuration files give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "reel/train/fit.h"

namespace reel {

/// A setting that is left out has PyTorch's default. One that the optimizer lacks is ignored.
struct OptimizerSettings {
  /// sgd, adam, adamw or rmsprop
  std::string name = "adam";
  std::optional<double> lr, momentum, weight_decay, beta1, beta2, eps;
  bool nesterov = false;
};

/// For all of the model's parameters. An unknown name is an error.
nn::Optimizer make_optimizer(const nn::Model& model, const OptimizerSettings& settings);

/// cross-entropy, bce or mse. `output` is the model's: mse compares what that makes of the logits.
Loss make_loss(std::string_view name, nn::Output output = nn::Output::logits);

/// A model's description, with the settings that train it.
struct Recipe {
  /// Empty unless this is a named model.
  std::string name;
  std::string description;
  /// The shape of one sample.
  Shape input;
  std::string loss;
  OptimizerSettings optimizer;
  FitOptions fit;
};

}  // namespace reel
