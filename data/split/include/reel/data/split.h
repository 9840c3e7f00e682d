#pragma once

#include <cstdint>
#include <vector>

#include "reel/data/subset.h"

namespace reel {

/// Row numbers, each list in rising order.
struct RowSplit {
  std::vector<std::int64_t> train, test;
};

/// For each row, the first row of its group. If the data set has no groups, the copies of a sample
/// are one. But where few different samples are possible, repeats are chance and no copies.
std::vector<std::int64_t> groups_of(const Dataset& data);

/// Draws `test_ratio` of the rows for testing, and that share of each class, as nearly as whole
/// groups allow. Every class keeps a training row. Within that rule, a ratio above 0 gives a test
/// row at least.
RowSplit split_rows(const Dataset& data, double test_ratio, std::uint64_t seed = 0);

}  // namespace reel
