#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "reel/core/launch_log.h"
#include "reel/core/tensor.h"

namespace reel {

class Capture;

/// Runs a step that does the same on a GPU each time: once plainly, once into a CUDA graph, and
/// from then on by launching that graph. A graph that no longer stands for the step is dropped, and
/// the cycle starts again. Every call has the effect of exactly one step.
class StepGraph {
 public:
  using Step = std::function<Tensor()>;

  static constexpr std::string_view warm_up = "the step is warming up";

  explicit StepGraph(Device device);
  ~StepGraph();
  StepGraph(const StepGraph&) = delete;
  StepGraph& operator=(const StepGraph&) = delete;

  /// Returns what the step returned. The next call may overwrite it, so let go of it before that.
  Tensor run(const Step& step);
  /// Runs it plainly, and keeps the graph. `why` is a literal.
  Tensor run_plainly(const Step& step, std::string_view why);
  /// Why the last call did not run as a graph; empty if it did.
  std::string_view why_plain() const { return why_plain_; }

 private:
  class Graph;

  void warm(const Step& step);
  /// False if the step has had no effect, because the driver lost it.
  bool capture(const Step& step);
  std::string_view flaw_of(const Capture& capture) const;
  void set_back(std::string_view why);

  Device device_;
  std::unique_ptr<Graph> graph_;
  Tensor result_;
  bool is_warm_ = false;
  LaunchLog warm_launches_;
  int setbacks_ = 0;  // since the last replay
  std::string_view why_plain_, last_setback_;
};

}  // namespace reel
