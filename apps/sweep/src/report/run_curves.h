// The curves that a sweep's runs recorded.
#pragma once

#include <string>
#include <vector>

#include "reel/report/plot.h"
#include "reel/sweep/result.h"

namespace reel::sweeps {

/// One recorded value over all runs.
struct CurveSet {
  std::string name;
  /// "epoch" if all runs recorded it, since steps differ with the batch size; else "step".
  std::string x_name;
  /// One for each of the first rows, and empty if that has none. NaN stands between its seeds.
  std::vector<Curve> curves;
};

struct RunCurves {
  /// The objective and the training loss, as far as they were recorded; else the first value.
  std::vector<CurveSet> sets;
  /// Names the first file that could not be read.
  std::string warning;
};

/// Reads metrics.csv of the runs of the best 200 rows. A long curve is averaged down.
RunCurves read_curves(const SweepResult& result);

}  // namespace reel::sweeps
