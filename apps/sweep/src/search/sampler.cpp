#include "sampler.h"

#include <algorithm>
#include <cmath>

#include "reel/core/random.h"

#include "search/domain.h"
#include "search/tpe.h"

namespace reel::sweeps {
namespace {

constexpr int most_draws = 100;

class TriedPoints {
 public:
  explicit TriedPoints(std::span<const Observation> history) {
    for (const Observation& trial : history) sorted_.push_back(&trial.point);
    std::ranges::sort(sorted_, {}, pointee);
  }
  bool contains(const Point& point) const {
    return std::ranges::binary_search(sorted_, point, {}, pointee);
  }

 private:
  static const Point& pointee(const Point* point) { return *point; }

  std::vector<const Point*> sorted_;
};

// The first gap in the history. It lies among the first history.size() + 1 points.
std::optional<Point> next_in_grid(std::span<const AnySetting> variables,
                                  std::span<const Observation> history) {
  std::vector<bool> tried(history.size() + 1);
  for (const Observation& trial : history) {
    double number = 0;  // exact wherever it is small enough to matter
    for (std::size_t i = 0; i < variables.size(); ++i) {
      number = number * double(variables[i].values.size()) + trial.point[i];
    }
    if (number < double(tried.size())) tried[static_cast<std::size_t>(number)] = true;
  }
  std::size_t number = std::ranges::find(tried, false) - tried.begin();
  Point point(variables.size());
  for (std::size_t i = variables.size(); i-- > 0;) {
    point[i] = double(number % variables[i].values.size());
    number /= variables[i].values.size();
  }
  if (number > 0) return std::nullopt;
  return point;
}

// Counts through all points as an odometer does, and wraps around. Even a range of real numbers
// holds only so many doubles.
void advance(Point& point, Space space) {
  for (std::size_t i = space.size(); i-- > 0;) {
    if (point[i] < space[i].high()) {
      const double next = std::nextafter(point[i], HUGE_VAL);
      point[i] = space[i].is_discrete() ? std::ceil(next) + 0.0 : next;  // -0.0 + 0.0 is 0.0
      return;
    }
    point[i] = space[i].low();
  }
}

std::optional<Point> next_at_random(Space space, const TriedPoints& tried, RandomStream stream) {
  RandomSequence random(stream);
  Point point(space.size());
  for (int draws = 0; draws < most_draws; ++draws) {
    for (std::size_t i = 0; i < space.size(); ++i) {
      point[i] = space[i].coordinate_at(random.uniform());
      if (draws < most_draws / 2) point[i] = space[i].shortened(point[i]);
    }
    if (!tried.contains(point)) return point;
  }
  // Little is left, or nothing. Each step of this walk but the last is on a point of the history.
  const Point start = point;
  for (advance(point, space); point != start; advance(point, space)) {
    if (!tried.contains(point)) return point;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Point> next_point(Search search, std::span<const AnySetting> variables,
                                std::span<const Observation> history, std::uint64_t seed) {
  if (search == Search::grid) return next_in_grid(variables, history);

  const std::vector<Domain> space(variables.begin(), variables.end());
  const TriedPoints tried(history);
  const RandomStream stream = RandomStream(seed) / "sweep" / history.size();
  if (search == Search::tpe) {
    const auto is_new = [&](const Point& point) { return !tried.contains(point); };
    if (auto point = propose_by_tpe(space, history, is_new, stream / "tpe")) return point;
  }
  return next_at_random(space, tried, stream);
}

}  // namespace reel::sweeps
