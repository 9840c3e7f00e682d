// An ONNX model in memory, and its file.
#pragma once

#include <map>

#include "reel/train/onnx.h"

namespace reel::onnx {

struct Node {
  std::string type;
  Values inputs, outputs;
  std::vector<Attribute> attributes;
};

struct ModelProto {
  /// Each comes after those that it reads.
  std::vector<Node> nodes;
  std::map<Value, Tensor> initializers;
  std::vector<Port> ports;
  std::map<std::string, std::string> metadata;

  /// Without what no output needs.
  void save(const std::filesystem::path& path) const;
};

/// TensorProto.DataType, by a Port's name for it.
std::int64_t element_type(std::string_view name);

}  // namespace reel::onnx
