// What a model is made of and what it costs, from a dry run: `std::cout << summarize(model,
// shape)`.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "reel/nn/model.h"

namespace reel::nn {

/// One call of a layer. Its counts leave out the layers inside it, which follow it.
struct LayerSummary {
  std::string name;  ///< of its scope
  std::string kind;
  int depth = 0;
  /// None for a scope that has tensors, but was not seen to go through Scope::run.
  std::optional<Shape> output;
  std::int64_t output_bytes = 0;
  std::int64_t parameters = 0;
  std::int64_t frozen = 0;        ///< of those
  std::int64_t weight_bytes = 0;  ///< with buffers
  /// Its matrix products, convolutions and the like on the CPU, and those of them in bf16.
  std::int64_t products = 0, rounded_products = 0;
};

/// A model's layers, and their totals.
struct Summary {
  Shape input, output;
  std::vector<LayerSummary> layers;
  std::int64_t trainable = 0;
  std::int64_t frozen = 0;
  std::int64_t weight_bytes = 0;
  /// Also the size of each of an optimizer's states: one for momentum, two for Adam.
  std::int64_t gradient_bytes = 0;
  /// The most that a training step holds at once: weights, gradients, input, activations and
  /// workspace, but not the targets or an optimizer's states.
  std::int64_t peak_bytes = 0;
};

/// `input` is the shape of a whole batch; its dtype is the model's unless one is given. The model
/// is left as it was, but no other thread may use it meanwhile. PyTorch: torchinfo.summary
Summary summarize(const Model& model, const Shape& input, std::optional<DType> dtype = {});

/// A table, with totals.
std::string to_string(const Summary& summary);
std::ostream& operator<<(std::ostream& stream, const Summary& summary);

}  // namespace reel::nn
