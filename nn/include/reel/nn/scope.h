#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "reel/autograd/var.h"
#include "reel/core/random.h"

namespace reel::nn {

/// Anything that maps a Var to a Var. PyTorch: nn.Module
using Layer = std::function<Var(const Var&)>;
/// The same for any number of inputs and outputs.
using MultiLayer = std::function<Vars(const Vars&)>;

/// Makes a parameter's or buffer's first value, on the CPU and in any dtype.
using Init = std::function<Tensor(const Shape& shape, RandomStream stream)>;

namespace init {
/// An initialiser, for Scope::parameter or the `init` of a layer's options. PyTorch: nn.init.*_
Init constant(double value);
Init uniform(double low, double high);
Init normal(double mean, double deviation);
/// The default for weights and biases: uniform within 1 / sqrt(inputs).
/// PyTorch: nn.init.kaiming_uniform_(a=sqrt(5))
Init fan_in(std::int64_t inputs);
}  // namespace init

/// A tensor that belongs to a model, and moves with it, but is not learned. A handle.
/// PyTorch: Module.register_buffer
class Buffer {
 public:
  const Tensor& value() const { return *value_; }

 private:
  friend class Scope;
  explicit Buffer(std::shared_ptr<Tensor> value) : value_(std::move(value)) {}

  std::shared_ptr<Tensor> value_;
};

class Decoding;
class Store;

/// A place in a model's tree of names. A layer takes all of its state from its scope.
class Scope {
 public:
  /// A child: scope / "first" names its parameters "first.weight" and so on.
  Scope operator/(std::string_view name) const;
  Scope operator/(std::int64_t number) const;

  /// `order` lists the dimensions from the slowest in memory to the fastest; row-major if empty.
  Parameter parameter(std::string_view name, const Shape& shape, Init init,
                      const Dims& order = {}) const;
  /// One that the model has already, by its full name: for tied weights.
  Parameter find(std::string_view full_name) const;
  /// Saved with the weights. Floating-point values take the model's dtype.
  Buffer buffer(std::string_view name, Tensor value) const;
  /// A buffer that is not saved, such as a table that the layer can make again.
  Buffer constant(Tensor value) const;
  /// A buffer that only training needs, such as a count of steps: it is in checkpoints, but is not
  /// saved with the weights.
  Buffer training_state(std::string_view name, Tensor value) const;

  /// The model's mode at the time of the call; false in a scope that Model::pin_eval names.
  bool training() const;
  /// Keyed by the model's seed and this scope's name.
  RandomStream random() const;
  /// Where the input's first row stands in the whole batch, when that is cut into parts.
  std::int64_t first_row() const;
  /// Null unless the call is part of one; see <reel/nn/decoding.h>.
  Decoding* decoding() const;

  /// Returns layer(), which summaries and graphs show under this scope's name, as a `kind`.
  Var run(std::string_view kind, const std::function<Var()>& layer) const;

 private:
  friend class Model;
  friend class ModelBuilder;
  friend Layer checkpointed(const Scope& scope, Layer block);
  friend Store& store_of(const Scope& scope) { return *scope.store_; }
  Scope(std::shared_ptr<Store> store, std::string path);

  std::shared_ptr<Store> store_;
  std::string path_;
};

}  // namespace reel::nn
