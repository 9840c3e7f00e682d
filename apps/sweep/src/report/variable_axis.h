#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reel/report/plot.h"
#include "reel/sweep/settings.h"

namespace reel::sweeps {

/// All that a variable can be, numbers in rising order. Empty for a range, unless that holds at
/// most 16 whole numbers.
std::vector<SettingValue> levels_of(const AnySetting& variable);

/// A variable along one side of a chart. Numbers lie on a linear or a log scale, whichever keeps
/// them further apart. Words are evenly spaced, as are numbers that would crowd on both scales.
class VariableAxis {
 public:
  explicit VariableAxis(const AnySetting& variable);

  bool is_numeric() const { return numeric_; }
  double place_of(const SettingValue& value) const;
  /// For gnuplot. `name` is 'x' or 'y', and `pixels` the axis's length.
  std::string commands(char name, std::int64_t pixels) const;

 private:
  void choose_scale();

  std::vector<SettingValue> levels_;
  std::vector<double> places_;  // of the levels, or else of the range's ends
  Scale scale_ = Scale::linear;
  bool numeric_ = true;
  bool labelled_ = false;  // with the levels, rather than with round numbers
};

}  // namespace reel::sweeps
