// Numbers and users' text, as a sweep's tables and pictures show them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reel/train/sweep_result.h"

namespace reel::sweeps {

/// Valid UTF-8 on one line. A control character, which a terminal would obey, is spelled out as
/// `\x1b`, and so is a stray byte. With `keep_spacing`, tabs and line breaks stay.
std::string printable(std::string_view text, bool keep_spacing = false);
/// The columns that printable text takes in a terminal: two for a Chinese character.
std::int64_t columns_of(std::string_view text);
/// Printable text of at most `most` characters. It loses its middle, since paths and descriptions
/// often differ only at their ends.
std::string abridged(std::string_view text, std::int64_t most);

/// A value's text, or `""` for an empty one.
std::string value_text(const SettingValue& value);
/// With so many significant digits, trailing zeros included.
std::string number_text(double number, int digits = 4);
/// The digits that tell the best rows' objectives apart: 4 to 8.
int objective_digits(const SweepResult& result);

/// NaN if there is no such metric.
double metric_of(const TrialMetrics& metrics, const std::string& name);

}  // namespace reel::sweeps
