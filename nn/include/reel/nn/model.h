#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reel/nn/scope.h"

namespace reel::nn {

using Layer = std::function<Var(const Var&)>;

struct ModelOptions {
  std::uint64_t seed = 0;
  DType dtype = DType::float32;
  Device device = {};
};

/// What a description's last word makes of the logits.
enum class Output : std::uint8_t { logits, sigmoid, softmax };

/// A layer, together with the parameters and buffers that it took from its scope.
class Model {
 public:
  /// `build` makes the layer: `Model model([](Scope scope) { return Linear(scope, 4, 2); });`
  explicit Model(const std::function<Layer(Scope)>& build, ModelOptions options = {});

  Model(Model&&) = default;
  Model& operator=(Model&&) = default;

  Var operator()(const Var& x) const;
  /// The output before a description's trailing softmax or sigmoid: what a loss takes.
  Var logits(const Var& x) const { return layer_(x); }
  Output output() const { return output_; }

  /// A model starts in training mode.
  void train(bool training = true);
  void eval() { train(false); }
  bool training() const;

  /// In the order of their making.
  std::vector<Parameter> parameters() const;
  std::int64_t parameter_count() const;

  /// Parameters and saved buffers by name. The tensors are the model's own, not copies.
  std::map<std::string, Tensor> state_dict() const;
  /// Copies values in, from any device and dtype. If names or shapes differ, it is an error that
  /// says which, and the model is unchanged.
  void load_state_dict(const std::map<std::string, Tensor>& state);

  /// Moves all parameters and buffers.
  void to(Device device);
  Device device() const;
  DType dtype() const;

 private:
  friend class ModelBuilder;
  Model(std::shared_ptr<Store> store, Layer layer, Output output);

  std::shared_ptr<Store> store_;
  Layer layer_;
  Output output_ = Output::logits;
};

}  // namespace reel::nn
