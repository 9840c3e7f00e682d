#pragma once

#include <cstdint>
#include <optional>

#include "reel/core/stopwatch.h"
#include "reel/distributed/parallel_options.h"

namespace reel {

/// Adds up where one rank's steps go. What is neither communication nor waiting is compute.
class StepMeter {
 public:
  struct Totals {
    double seconds = 0, communication = 0, waiting = 0;
    std::int64_t steps = 0, bytes_sent = 0;
    /// The gradients' bytes, sent or received: during backward, and in all.
    std::int64_t moved_early = 0, moved = 0;
  };

  /// Does nothing in mid-step.
  void begin_step();
  void end_step();

  /// A collective. `computes` tells whether this rank counts in the means.
  StepCost cost(const Ranks& ranks, bool computes) const;

  Totals totals;

 private:
  std::optional<Stopwatch> step_;
  Totals after_first_;
};

}  // namespace reel
