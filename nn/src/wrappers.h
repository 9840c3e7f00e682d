// Layers that only pass the call on, and a way to see through them.
#pragma once

#include <string>

#include "reel/nn/scope.h"

namespace reel::nn {

struct Replayable {
  Layer layer;
  Var operator()(const Var& x) const { return layer(x); }
};

/// Under the name of its scope, and as the words of a description that it stands for.
struct Named {
  Scope scope;
  std::string kind;
  Layer layer;
  Var operator()(const Var& x) const {
    return scope.run(kind, [&] { return layer(x); });
  }
};

/// Null unless the layer is one of this type.
template <class Type>
const Type* layer_as(const Layer& layer) {
  if (const auto* named = layer.target<Named>()) return layer_as<Type>(named->layer);
  if (const auto* vouched = layer.target<Replayable>()) return layer_as<Type>(vouched->layer);
  return layer.target<Type>();
}

}  // namespace reel::nn
