#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "reel/core/attribute.h"
#include "reel/distributed/parallel_options.h"
#include "reel/nn/model.h"

namespace reel {

/// The ops that lead from a model's input to its output, and what they take.
class Graph {
 public:
  enum class Kind : std::uint8_t {
    input,
    parameter,
    frozen,    ///< a parameter that is not trained, or a buffer
    constant,  ///< a tensor that came from no recorded op
    op,
    output,
  };
  struct Node {
    Kind kind = Kind::op;
    /// An op's name, as in "conv2d", or a parameter's, as in "3.0.weight".
    std::string name;
    /// The scope that it belongs to, as in "3.0"; empty at the top.
    std::string layer;
    Shape shape;
    DType dtype = DType::float32;
    /// Places in nodes(), all earlier than this node's.
    std::vector<std::int64_t> inputs;
    /// What the op recorded of its settings, as in {"stride", {2, 2}}.
    std::map<std::string, AttributeValue> attributes = {};
  };

  /// From a dry run in the model's present mode, which leaves the model as it is. Only the shape
  /// and dtype of `batch` count: it may be on any device, a dry-run one included.
  Graph(const nn::Model& model, const Tensor& batch);
  /// The same for a model with several inputs.
  Graph(const nn::Model& model, const std::vector<Tensor>& inputs);
  /// A step on several ranks: a replica for each rank that computes, with its rows of the global
  /// `batch`, and the ops in which their gradients meet. Past the eighth replica, one node stands
  /// for the rest. For one rank it is the graph above.
  Graph(const nn::Model& model, const Tensor& batch, int ranks, Strategy strategy);

  /// Each comes after its inputs.
  const std::vector<Node>& nodes() const { return nodes_; }
  /// What a layer called itself in Scope::run, as in "Conv2d"; empty if it did not.
  std::string layer_kind(const std::string& layer) const;

  /// For Graphviz: `dot -Tsvg graph.dot -o graph.svg`.
  std::string dot() const;
  /// Replaces the file atomically.
  void save_dot(const std::filesystem::path& file) const;

 private:
  std::vector<Node> nodes_;
  std::map<std::string, std::string> layer_kinds_;
};

}  // namespace reel
