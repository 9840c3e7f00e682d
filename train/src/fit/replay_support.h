// What fit and Replay both need around a StepGraph.
#pragma once

#include <string_view>

#include "reel/core/step_graph.h"
#include "reel/data/dataset.h"
#include "reel/train/evaluate.h"

namespace reel {

inline constexpr std::string_view odd_batch = "its batch has a size of its own";

/// graph.run(step), unless a profiler has to see each kernel.
Tensor run_unless_profiled(StepGraph& graph, const StepGraph::Step& step);

/// Copies a batch into `kept`, whose addresses a graph knows. Makes that if it is undefined.
void copy_batch(Batch& kept, const Batch& batch);

}  // namespace reel
