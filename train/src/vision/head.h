#pragma once

#include "reel/nn/model.h"
#include "reel/nn/scope_path.h"

namespace reel {

/// The scope of the layer that was made last.
inline std::string head_of(const nn::Model& model) {
  const std::vector<nn::NamedParameter> all = model.named_parameters();
  return all.empty() ? "" : scope_path::parent(all.back().name);
}

}  // namespace reel
