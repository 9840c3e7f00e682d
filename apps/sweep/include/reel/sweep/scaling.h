// How a command's time falls as it is given more cores, ranks or the like.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reel/sweep/sweep.h"

namespace reel {

/// How measure_scaling runs its command.
struct ScalingOptions {
  /// For the runs' files. A sweep that is there already is discarded.
  std::filesystem::path folder;
  /// The counts take turns for so many rounds, and each is given its best time.
  std::int64_t rounds = 1;
  bool show_progress = true;
};

/// The best run with one count.
struct ScalingPoint {
  std::int64_t count = 0;
  /// Of the whole process.
  double seconds = 0;
  /// Over a count of 1, taking the smallest count to have scaled perfectly.
  double speedup = 0;
  /// The {out} of its last run.
  std::filesystem::path folder;
};

/// What measure_scaling found.
struct Scaling {
  std::string name;
  /// By rising count.
  std::vector<ScalingPoint> points;
};

/// Runs the command with each count in place of {name}, one at a time, as a sweep would. A run that
/// fails is an Error.
Scaling measure_scaling(const std::string& name, std::vector<std::int64_t> counts,
                        const SweepCommand& command, const ScalingOptions& options);

/// Two columns, such as "Cores,Time" for the name "cores".
std::string to_csv(const Scaling& scaling);
/// Draws the speed-ups beside the ideal one.
void plot_speedup(const std::filesystem::path& png, const std::vector<Scaling>& scalings);

}  // namespace reel
