// Values and numbers, as a sweep's tables and plots show them.
#pragma once

#include <string>

#include "reel/io/text.h"
#include "reel/sweep/result.h"

namespace reel::sweeps {

/// A value's text, or `""` for an empty one.
std::string value_text(const SettingValue& value);
/// The same in at most `most` characters. A long text loses first what it shares with all `levels`,
/// as descriptions of models do, so that it keeps what sets it apart.
std::string value_label(const SettingValue& value, const std::vector<SettingValue>& levels,
                        std::int64_t most);
/// With so many significant digits, trailing zeros included.
std::string number_text(double number, int digits = 4);
/// The digits that tell the best rows' objectives apart: 4 to 8.
int objective_digits(const SweepResult& result);

/// NaN if there is no such metric.
double metric_of(const TrialMetrics& metrics, const std::string& name);

}  // namespace reel::sweeps
