// From the options that users give to what the update kernel takes, checked on the way.
#pragma once

#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "reel/kernels/detail/rate_curve.h"
#include "reel/nn/optimizer.h"

namespace reel::nn {

/// `value`, if it is at least 0 and below `below`.
double checked_setting(std::string_view name, double value,
                       double below = std::numeric_limits<double>::infinity());

kernels::RateCurve curve_of(const Schedule& schedule);

using Settings = std::map<std::string, std::string>;
Settings settings_of(const Schedule& schedule);

}  // namespace reel::nn
