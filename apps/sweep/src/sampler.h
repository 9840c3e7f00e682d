// Chooses the points of a sweep. It keeps no state, since several processes take turns at it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reel/sweep/sweep.h"

namespace reel::sweeps {

/// A coordinate for each variable: an index into its values, or a number in its range.
using Point = std::vector<double>;

struct Observation {
  enum class State : std::uint8_t { pending, scored, failed };

  Point point;
  State state = State::pending;
  /// If scored: finite, and lower is better.
  double loss = 0;
};

/// A point that is not in `history`, or nothing if there is none left. It depends on the arguments
/// alone, and for grid and random search not on the states and losses.
///
/// Each variable has either distinct values or a finite range with low < high; a log range is
/// positive, and an integer range has whole ends. A grid has no ranges, and its last variable
/// changes fastest. With no variables there is one point. `search` is not `automatic`.
std::optional<Point> next_point(Search search, std::span<const AnySetting> variables,
                                std::span<const Observation> history, std::uint64_t seed);

}  // namespace reel::sweeps
