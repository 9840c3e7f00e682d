#pragma once

#include <cstdint>

#include "kinds.h"

namespace reel::table {

/// Whether a column only numbers the rows: whole numbers, each in one row or in copies of it.
/// They have few gaps; or they follow the file's order, and either lie too close together to differ
/// by chance, or give away the target by which the file is sorted.
bool holds_serial_numbers(const Values& values, std::int64_t column, std::int64_t target,
                          Kind target_kind);

}  // namespace reel::table
