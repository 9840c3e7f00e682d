#pragma once

#include <cstdint>
#include <vector>

#include "kinds.h"

namespace reel::table {

/// For each of `rows`, the place of the first that must stay with it: a copy, or one that shares
/// its value in the column of groups. Copies are told by the columns that `kinds` has a use for.
std::vector<std::int64_t> groups_among(const Values& values, const std::vector<Kind>& kinds,
                                       const std::vector<std::int64_t>& rows,
                                       const DataOptions& options);

}  // namespace reel::table
