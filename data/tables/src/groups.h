#pragma once

#include <cstdint>
#include <vector>

#include "kinds.h"

namespace reel::table {

/// Where Preprocessing keeps the name of the column of groups.
inline constexpr const char* group_key = "group";

struct Groups {
  /// For each row, the place of the first that must stay with it: a copy, or one that shares its
  /// value in the column of groups.
  std::vector<std::int64_t> of_row;
  /// For each value in that column, its hash and the place of its first row.
  std::vector<std::uint64_t> hashes;
  std::vector<std::int64_t> places;
};

/// Copies are told by the columns that `kinds` has a use for.
Groups groups_among(const Values& values, const std::vector<Kind>& kinds,
                    const std::vector<std::int64_t>& rows, const DataOptions& options);

}  // namespace reel::table
