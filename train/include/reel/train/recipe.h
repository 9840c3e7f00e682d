// Training set up from names and numbers, as flags and configuration files give them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/train/fit.h"

namespace reel {

/// A setting that is left out has PyTorch's default. One that the optimizer lacks is ignored.
struct OptimizerSettings {
  /// sgd, adam, adamw, rmsprop, or one that is registered.
  std::string name = "adam";
  std::optional<double> lr, momentum, weight_decay, beta1, beta2, eps;
  bool nesterov = false;
};

/// For all of the model's parameters. An unknown name is an error.
nn::Optimizer make_optimizer(const nn::Model& model, const OptimizerSettings& settings);

/// Makes an optimizer for the parameters, with its own defaults where a setting is left out.
using OptimizerType =
    std::function<nn::Optimizer(std::vector<Parameter>, const OptimizerSettings&)>;
/// For make_optimizer and --optimizer. A name that is taken is an error.
void register_optimizer(const std::string& name, OptimizerType make);
std::vector<std::string> optimizer_names();

/// What a loss compares, which also tells a prediction what the model's outputs mean.
enum class LossKind : std::uint8_t {
  softmax,  ///< logits [N, classes], with int64 classes [N] or with probabilities in their shape
  sigmoid,  ///< logits, with targets from 0 to 1 in their shape
  values,   ///< the model's outputs, with targets in their shape
};
/// For make_loss and --loss. It must give the mean over the rows. A name that is taken is an error.
void register_loss(const std::string& name, LossKind kind, Loss loss);
std::vector<std::string> loss_names();
LossKind loss_kind(std::string_view name);

/// cross-entropy, bce, mse, mae, huber, or one that is registered. `output` is the model's: a loss
/// of values compares what that makes of the logits.
Loss make_loss(std::string_view name, nn::Output output = nn::Output::logits);

/// For Recipe::freeze.
inline constexpr const char* backbone_name = "backbone";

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
  /// As in PyTorch, for cross-entropy and bce: one weight for each class, or none.
  std::vector<double> class_weights = {};
  double label_smoothing = 0;
  /// Has every evaluation give all of PredictionScores, which takes a second pass. One that
  /// fit.monitor names is given in any case.
  bool tracks_all_scores = false;
  /// Tensors that make_model copies into the model by name, such as statistics of the data.
  std::map<std::string, Tensor> buffers = {};
  /// Scopes that make_model freezes, their batch norms' statistics too. "backbone" is all but the
  /// last layer.
  std::vector<std::string> freeze = {};
  /// Keeps the whole model in evaluation mode, so that no batch norm's statistics change.
  bool fixed_statistics = false;
};

}  // namespace reel
