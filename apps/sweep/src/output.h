// Reads what a trial's program printed.
#pragma once

#include <string>
#include <string_view>

#include "reel/sweep/result.h"

namespace reel::sweeps {

/// The numbers of the last JSON object, which may span lines and have any text around it. An inner
/// object's are named "outer.inner". Booleans count as 0 and 1, and null for nothing. NaN and
/// Infinity, as Python prints them, are numbers that are not finite.
TrialMetrics last_metrics(std::string_view output);

/// The line of standard error that is likeliest to say why the program failed; may be empty.
std::string error_line(std::string_view errors);

}  // namespace reel::sweeps
