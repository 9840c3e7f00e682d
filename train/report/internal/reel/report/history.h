#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reel/report/observer.h"

namespace reel {

/// What an Observer has recorded, less the histograms' contents.
struct History {
  struct Series {
    std::string name;
    std::vector<Observer::Point> points;  ///< at least one, with rising steps
    std::size_t archived = 0;             ///< of them, from the first
  };
  std::vector<Series> series;  ///< in the order of their first use
  std::optional<std::int64_t> last_weights_step;

  /// Null for a name that was never recorded.
  const Series* find(std::string_view name) const;
  /// Checks the name, and that its steps rise.
  void add(std::int64_t step, std::string_view name, double value);
};

/// JSON, from which every value comes back exactly; of the points that are not archived, or of all.
std::string to_text(const History& history, bool only_recent = false);
/// `archived` has whole lines, of which each goes on from the one before.
History parse_history(std::string_view archived, std::string_view recent);

}  // namespace reel
