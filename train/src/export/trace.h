#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reel/autograd/var.h"
#include "reel/core/attribute.h"

namespace reel::onnx {

/// The ops of one call. Values are numbered, and the call's inputs come first.
struct Trace {
  static constexpr std::size_t undefined = -1;
  /// The step of a tensor that no op made, and that of a view which no op made of another's result.
  static constexpr std::string_view constant = "constant", raw_view = "a view of a Tensor";

  struct Step {
    std::string op, layer;
    std::vector<std::size_t> inputs, outputs;
    std::map<std::string, AttributeValue, std::less<>> attributes = {};
  };

  Trace(const std::function<Vars(const Vars&)>& function, const Vars& inputs);

  /// Of those that depend on the inputs only the shapes are kept, on a dry-run device.
  std::vector<Tensor> values;
  std::vector<Step> steps;
  std::vector<std::size_t> outputs;
};

}  // namespace reel::onnx
