// Values and numbers, as a sweep's tables and plots show them.
#pragma once

#include <string>

#include "reel/io/text.h"
#include "reel/sweep/result.h"

namespace reel::sweeps {

/// A value's text, or `""` for an empty one.
std::string value_text(const SettingValue& value);
/// With so many significant digits, trailing zeros included.
std::string number_text(double number, int digits = 4);
/// The digits that tell the best rows' objectives apart: 4 to 8.
int objective_digits(const SweepResult& result);

/// NaN if there is no such metric.
double metric_of(const TrialMetrics& metrics, const std::string& name);

}  // namespace reel::sweeps
