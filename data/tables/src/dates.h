#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace reel::table {

/// Days since 1970, with the time as their fraction, of "2024-01-31T12:30", "31.1.24 12:00" or
/// "Jan 31, 2024"; a month or a time may stand alone. A time zone is passed over.
std::optional<double> parse_date(std::string_view cell, bool day_first);

/// A sine and a cosine for its place in the year, the month, the week and the day.
using Cycles = std::array<float, 8>;
Cycles cycles_of(double days);

}  // namespace reel::table
