#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reel/nn/scope.h"

namespace reel::nn {

/// The seed decides the first weights and dropout's masks.
struct ModelOptions {
  std::uint64_t seed = 0;
  DType dtype = DType::float32;
  Device device = {};
  /// False leaves the parameters unset, for a model whose weights are all loaded next.
  bool initialize = true;
};

/// A parameter with its full name, such as "3.0.weight".
struct NamedParameter {
  std::string name;
  Parameter parameter;
};

/// What a description's last word makes of the logits.
enum class Output : std::uint8_t { logits, sigmoid, softmax };

/// How weights from elsewhere are matched to a model's.
struct LoadOptions {
  /// The given weights' scopes, and what they are in the model: {"features", "body"} takes
  /// "features.0.weight" for "body.0.weight". The first that fits counts, and "" is the root.
  std::vector<std::pair<std::string, std::string>> renames;
  /// False passes over what does not match, as for a new head. That nothing matches is an error.
  bool strict = true;
};

/// What was passed over, by the names in the model.
struct LoadReport {
  std::vector<std::string> missing, unexpected, mismatched;
};

/// A layer, together with the parameters and buffers that it took from its scope. PyTorch: the root
/// nn.Module
class Model {
 public:
  /// `build` makes the layer: `Model model([](Scope scope) { return Linear(scope, 4, 2); });`
  explicit Model(const std::function<Layer(Scope)>& build, ModelOptions options = {});
  /// The same for several inputs or outputs: `build` returns a function from Vars to Vars.
  template <class Build>
    requires(!std::convertible_to<Build, std::function<Layer(Scope)>> &&
             std::convertible_to<Build, std::function<MultiLayer(Scope)>>)
  explicit Model(const Build& build, ModelOptions options = {}) : Model(options, build) {}

  Model(Model&&) = default;
  Model& operator=(Model&&) = default;

  /// Runs the model, a trailing softmax or sigmoid included.
  Var operator()(const Var& x) const;
  /// The output before a description's trailing softmax or sigmoid: what a loss takes.
  Var logits(const Var& x) const;
  /// logits(), for any number of inputs and outputs.
  Vars forward(const Vars& inputs) const;
  /// What the head takes, in a model that is made with_head().
  bool has_features() const;
  Var features(const Var& x) const;
  Output output() const { return output_; }

  /// A model starts in training mode.
  void train(bool training = true);
  void eval() { train(false); }
  bool training() const;
  /// Keeps the layers in the scope `name` in evaluation mode, whatever the model's mode is. With
  /// freeze(), that holds a batch norm's statistics still. Names are as for freeze().
  void pin_eval(std::string_view name = {}, bool pinned = true);
  std::vector<std::string> pinned_scopes() const;

  /// In the order of their making, frozen ones too. A name is as for freeze().
  std::vector<Parameter> parameters(std::string_view name = {}) const;
  std::vector<NamedParameter> named_parameters() const;
  std::int64_t parameter_count() const;

  /// Freezes the parameter `name`, or all in the scope of that name: "1" takes in "1.weight", but
  /// not "10.weight", and no name takes in everything. A name that matches nothing is an error.
  void freeze(std::string_view name = {});
  void unfreeze(std::string_view name = {});

  /// Parameters and saved buffers by name. The tensors are the model's own, not copies.
  std::map<std::string, Tensor> state_dict() const;
  /// Copies values in, from any device and dtype. If names or shapes differ, it is an error that
  /// says which, and the model is unchanged.
  LoadReport load_state_dict(const std::map<std::string, Tensor>& state,
                             const LoadOptions& options = {});

  /// What a checkpoint needs beyond state_dict(), such as dropout's counts of steps. As above, the
  /// tensors are the model's own, and loading copies.
  std::map<std::string, Tensor> training_state() const;
  void load_training_state(const std::map<std::string, Tensor>& state);

  /// Moves all parameters and buffers.
  void to(Device device);
  Device device() const;
  DType dtype() const;

 private:
  friend class ModelBuilder;
  friend const std::shared_ptr<Store>& store_of(const Model& model) { return model.store_; }
  Model(std::shared_ptr<Store> store, Layer layer, Output output);
  Model(ModelOptions options, const std::function<MultiLayer(Scope)>& build);

  std::shared_ptr<Store> store_;
  Layer layer_;
  MultiLayer multi_layer_;  // in its place
  Output output_ = Output::logits;
};

}  // namespace reel::nn
