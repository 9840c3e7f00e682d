#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reel/sweep/result.h"

namespace reel::sweeps {

/// Turns values into shades, from 1 for the best to 0. A shade goes by the logarithm of the
/// distance from the best. Beyond the median, the scale ends at the first wide gap, so the good
/// values stay apart however huge some of the others are.
class ShadeScale {
 public:
  /// Values that are not finite are left out.
  ShadeScale(std::vector<double> values, bool higher_is_better);

  /// For a finite value.
  double shade_of(double value) const;
  double value_at(double shade) const;
  /// Whether the values differ at all.
  bool has_extent() const { return reach_ > 0; }
  /// Whether there are values beyond value_at(0).
  bool is_cut() const { return cut_; }

 private:
  double distance_of(double value) const;

  double sign_;
  double best_ = 0;
  double unit_ = 1, reach_ = 0;  // distances: the median, and that of shade 0
  bool cut_ = false;
};

/// That of the objectives of the `ok` rows. A pruned row has trained less, and cannot be compared.
ShadeScale objective_scale(const SweepResult& result);

/// Each is "#rrggbb".
struct Colours {
  std::string fill, text;
};
/// From pale yellow at 0 to deep blue at 1.
Colours colours_of(double shade);
/// For a trial that is not `ok`.
Colours colours_of(TrialStatus status);

}  // namespace reel::sweeps
