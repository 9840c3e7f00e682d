// What one pass over a data set's inputs tells: their range, and which rows are copies.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "reel/data/dataset.h"
#include "reel/data/seen_rows.h"

namespace reel {

/// The least and the greatest of some numbers, NaN aside.
struct Range {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  void add(float value) { *this = {std::min(low, value), std::max(high, value)}; }
  void add(Range other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
};

Range joined(std::span<const Range> ranges);

struct Survey {
  /// Of each row's inputs.
  std::vector<std::uint64_t> hashes;
  /// Of float32 inputs: one for each of a short, flat sample, and else one for all.
  std::vector<Range> ranges;
  /// Whether such short samples hold more than whole numbers, which may be tokens or pixels.
  bool has_fractions = false;
  /// The first row with NaN or an infinity.
  std::optional<std::int64_t> bad_row;
};

Survey survey(const Dataset& data);
/// Fails, with the row, if there is a bad one.
void expect_finite(const Survey& found, std::string_view source);

/// For each row, the first of which it is a copy, or else itself. Where a short sample is one of
/// few that are possible, its repeats are chance, and no copies.
std::vector<std::int64_t> originals(const Dataset& data, std::span<const std::uint64_t> hashes);

}  // namespace reel
