#pragma once

#include <string>

#include "reel/report/graph.h"

namespace reel::tensorboard {

/// The graph as a GraphDef message, with a group that can be folded for each layer.
std::string graph_def(const Graph& graph);

}  // namespace reel::tensorboard
