// The flags and the summary keys of training on several ranks.
#pragma once

#include <vector>

#include "reel/train/fit.h"

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

struct ParallelFlags {
  Strategy strategy = Strategy::allreduce;
  bool local_batch_norm = false;

  std::vector<Flag> declare();
  /// Fails if the run has too few ranks for the strategy.
  ParallelOptions settle(const Run& run) const;
  /// What only several ranks can measure is null for one.
  void report(Run& run, const FitResult& result) const;
};

}  // namespace reel::apps
