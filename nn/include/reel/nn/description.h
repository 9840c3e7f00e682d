// Models from text: "conv(32, padding=1) batchnorm relu 2*[residual[...]] flatten linear(classes)".
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/kernels/activation.h"
#include "reel/nn/model.h"

namespace reel::nn {

/// One use of a word in a description, as the function that builds its layer sees it.
class Word {
 public:
  virtual ~Word() = default;

  /// The layer's scope. Its parameters get their values once the whole model is known to be sound.
  virtual Scope scope() const = 0;
  /// The shape of one sample on its way into the layer, such as [C, H, W].
  virtual const Shape& input() const = 0;
  /// As in Description.
  virtual std::int64_t classes() const = 0;

  // Each call takes the next argument without a name or the one called `name`; to have both is an
  // error, as is an argument that no call takes. With no `fallback`, the argument is required.

  virtual std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback) = 0;
  virtual double number(std::string_view name, std::optional<double> fallback) = 0;
  virtual bool boolean(std::string_view name, std::optional<bool> fallback) = 0;
  virtual std::string text(std::string_view name, std::optional<std::string> fallback) = 0;
  /// An array of a JSON configuration, or one number.
  virtual std::vector<std::int64_t> integers(std::string_view name) = 0;
  /// Likewise, but empty if it is not given.
  virtual std::vector<double> numbers(std::string_view name) = 0;
  std::int64_t integer(std::string_view name) { return integer(name, std::nullopt); }
  double number(std::string_view name) { return number(name, std::nullopt); }

  /// The layers in the word's brackets, for samples of shape `input`.
  virtual Layer body(const Shape& input) = 0;
  /// The shape that a layer makes of a sample of input().
  virtual Shape output_of(const Layer& layer) const = 0;
  /// Takes over the next word if it is `relu` or `sigmoid`, which the layer must then apply. With
  /// `any`, it does so for every Activation.
  virtual Activation fold_activation(bool any = false) = 0;
};

/// Makes the layer for one use of its name. An architecture is described by its name and a JSON
/// object, `resnet {"depths": [2, 2]}`. Its arguments are the members, and its scope is the root,
/// so it can keep upstream's weight names.
using LayerType = std::function<Layer(Word&)>;
/// Layer types by name.
using Vocabulary = std::map<std::string, LayerType, std::less<>>;

/// A copy of the layer registry: reel's own types, and those that have been registered.
Vocabulary standard_words();

/// All that build_model needs to know of a model.
struct Description {
  std::string text;
  /// The shape of one sample, without the batch.
  Shape input;
  /// What `classes` in the text stands for; 0 if nothing.
  std::int64_t classes = 0;
};

/// Weights are named as torch.nn.Sequential names them. An error names the word and its column.
Model build_model(const Description& description, ModelOptions options = {},
                  const Vocabulary& words = standard_words());

}  // namespace reel::nn

namespace reel {

/// Adds a layer type or an architecture for the whole process. A name that is taken is an error.
void register_layer(const std::string& name, nn::LayerType make);
/// A layer type without arguments or state, whose host code does the same at every call.
void register_activation(const std::string& name, nn::Layer function);

}  // namespace reel
