// --scaling: the same run on more and more cores and ranks, each timed as a whole process.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/flag.h"
#include "common/run.h"

namespace reel::apps {

struct ScalingFlags {
  bool asked = false;
  std::vector<std::int64_t> core_counts, rank_counts;
  std::string launcher = "mpiexec";
  std::int64_t repeats = 1;

  std::vector<Flag> declare();
  /// Opens the run's folder, and starts this program on the config.toml there.
  void measure(Run& run) const;
};

}  // namespace reel::apps
