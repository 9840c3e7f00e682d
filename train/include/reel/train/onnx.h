// Export to ONNX, operator set 18. A model is traced in evaluation mode at three sizes, which shows
// how each shape follows from the inputs'. What depends on an input's values other than through
// ops, or on its size in a way that cannot be stated, is an error.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "reel/train/model_file.h"

namespace reel::onnx {

/// An input or an output of an exported model.
struct Port {
  std::string name;
  /// A DType's name, or "string".
  std::string type;
  /// Numbers, "N" for the batch, "T" for a length, or "?".
  std::vector<std::string> shape;
  bool is_output = false;
  std::string note = {};
};

/// The name of a value in the graph. An empty one stands for an optional input that is left out.
using Value = std::string;
using Values = std::vector<Value>;
using Ints = std::vector<std::int64_t>;

/// A node's setting, by its name in ONNX.
struct Attribute {
  std::string name;
  std::variant<std::int64_t, double, std::string, Ints, std::vector<std::string>> value;
};

/// One traced call of an op, as the function that writes its nodes sees it.
class Op {
 public:
  virtual ~Op() = default;

  /// As they were given to record(); an undefined one is empty.
  virtual Value input(std::size_t place) = 0;
  virtual std::size_t input_count() const = 0;
  virtual std::size_t output_count() const = 0;

  struct Type {
    DType dtype;
    int rank;
  };
  virtual Type input_type(std::size_t place) const = 0;
  virtual Type output_type(std::size_t place) const = 0;

  // These are errors unless the number is the same at all sizes of the model's inputs.
  virtual std::int64_t input_size(std::size_t place, int dim) const = 0;
  virtual bool has(std::string_view attribute) const = 0;
  virtual double number(std::string_view attribute) const = 0;
  virtual Ints integers(std::string_view attribute) const = 0;
  std::int64_t integer(std::string_view attribute) const { return integers(attribute).at(0); }

  // These are int64 vectors in the graph, and so may follow the sizes of the model's inputs.
  virtual Value dynamic(std::string_view attribute) = 0;
  virtual Value output_size(std::size_t place, int dim) = 0;
  /// With `may_infer`, one size may be -1, as for Reshape.
  virtual Value output_shape(bool may_infer = false) = 0;

  /// Adds a node, and returns its outputs. A `type` may have a domain: "ai.onnx.ml.Scaler".
  virtual Values add_outputs(std::string_view type, const Values& inputs,
                             const std::vector<Attribute>& attributes, std::size_t outputs) = 0;
  Value add(std::string_view type, const Values& inputs,
            const std::vector<Attribute>& attributes = {}) {
    return add_outputs(type, inputs, attributes, 1).front();
  }
  virtual Value constant(const Tensor& tensor) = 0;
  /// Of the first output's dtype.
  Value scalar(double value);
  Value ints(const Ints& values);
  Value cast(const Value& value, DType dtype);
};

/// Writes an op as nodes, and returns a value for each of its outputs.
using Form = std::function<Values(Op&)>;

}  // namespace reel::onnx

namespace reel {

/// For the op that is recorded under this name. A name that is taken is an error.
void register_onnx(const std::string& op, onnx::Form form);

// Each replaces the file atomically. Weights beyond 2 GB go into a second one, with ".data" added.

/// Any model, as it is. Each example is a batch for one input, "x", "x_1" and so on, and the
/// outputs are "y" and so on. The first dimension is dynamic. PyTorch: torch.onnx.export
std::vector<onnx::Port> export_onnx(const std::filesystem::path& path, const nn::Model& model,
                                    const std::vector<Tensor>& examples);

/// With the preprocessing and what predict() makes of the logits; docs/reference/export.md has the
/// names. Several models are averaged, or with `votes`, each gives one vote.
std::vector<onnx::Port> export_onnx(const std::filesystem::path& path,
                                    std::span<const nn::Model> models, const ModelInfo& info,
                                    bool votes = false);
inline std::vector<onnx::Port> export_onnx(const std::filesystem::path& path,
                                           const SavedModel& saved) {
  return export_onnx(path, {&saved.model, 1}, saved.info);
}

}  // namespace reel
