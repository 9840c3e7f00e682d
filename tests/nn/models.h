#pragma once

#include <map>
#include <string>

#include "reel/kernels/tensors.h"
#include "reel/nn/model.h"

namespace reel::testing {

using Shapes = std::map<std::string, Shape>;
using StateValues = std::map<std::string, std::vector<double>>;

inline Shapes shapes_of(const nn::Model& model) {
  Shapes shapes;
  for (const auto& [name, tensor] : model.state_dict()) shapes[name] = tensor.shape();
  return shapes;
}

inline StateValues state_of(const nn::Model& model) {
  StateValues state;
  for (const auto& [name, tensor] : model.state_dict()) state[name] = tensor.to_vector<double>();
  return state;
}

inline Tensor noise(const Shape& shape, TensorOptions options = {}) {
  return uniform(shape, -1, 1, RandomStream(0) / "noise", options);
}

}  // namespace reel::testing
