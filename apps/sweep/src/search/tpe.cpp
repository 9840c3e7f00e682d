#include "search/tpe.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "search/parzen.h"

namespace reel::sweeps {
namespace {

using Samples = std::vector<ParzenEstimator::Sample>;

constexpr std::int64_t random_trials = 10;  // before the first that is chosen
constexpr double good_share = 0.15;
constexpr std::int64_t most_good = 25;
constexpr int candidates = 24;
constexpr int most_attempts = 20 * candidates;

// Kernels may narrow as their number grows. The good ones do so quickly, to close in on a minimum.
// The bad ones stay wider: were they as narrow, each gap between them would look promising.
double narrowest(std::int64_t samples, double exponent) {
  return std::max(0.01, std::pow(double(samples + 2), -exponent));
}
constexpr double good_exponent = 1.25;
constexpr double bad_exponent = 0.7;

// A failure is worse than any score.
double loss_of(const Observation* trial) {
  return trial->state == Observation::State::scored ? trial->loss : HUGE_VAL;
}

// The best first.
std::vector<const Observation*> ended_trials(std::span<const Observation> history) {
  std::vector<const Observation*> ended;
  for (const Observation& trial : history) {
    if (trial.state != Observation::State::pending) ended.push_back(&trial);
  }
  std::ranges::sort(ended, {},
                    [](const Observation* each) { return std::pair(loss_of(each), each); });
  return ended;
}

// What ties with the worst is not good, so a plateau or a run of failures drives the search away.
std::int64_t count_good(const std::vector<const Observation*>& ended) {
  auto good = std::min(most_good, std::int64_t(std::ceil(good_share * double(ended.size()))));
  while (good > 0 && loss_of(ended[good - 1]) == loss_of(ended.back())) --good;
  return good;
}

// The logarithm of a factor that is 1 far from all running trials, and falls to 0 at each.
double log_clearance(Space space, const Point& point, const std::vector<const Point*>& running,
                     double radius) {
  double sum = 0;
  for (const Point* other : running) {
    double square = 0;
    for (std::size_t i = 0; i < space.size(); ++i) {
      const double step = space[i].position_of(point[i]) - space[i].position_of((*other)[i]);
      square += space[i].is_ordered() || step == 0 ? step * step : 1;
    }
    sum += std::log(-std::expm1(-square / (radius * radius)));
  }
  return sum;
}

}  // namespace

std::optional<Point> propose_by_tpe(Space space, std::span<const Observation> history,
                                    const std::function<bool(const Point&)>& is_new,
                                    RandomStream stream) {
  const std::vector<const Observation*> ended = ended_trials(history);
  if (std::ssize(ended) < random_trials) return std::nullopt;
  const std::int64_t good_count = count_good(ended);
  const double good_width = narrowest(good_count, good_exponent);
  const double bad_width = narrowest(std::ssize(ended) - good_count, bad_exponent);

  // Weights go by rank alone, so the size of a loss never matters.
  Samples good;
  Samples bad;
  for (std::int64_t rank = 0; rank < std::ssize(ended); ++rank) {
    const Point* point = &ended[rank]->point;
    if (rank < good_count) {
      good.push_back({point, std::log(double(good_count + 1) / double(rank + 1)), good_width});
    } else {
      bad.push_back({point, 1, bad_width});
    }
  }
  // A running trial counts as bad. One kernel among many repels little, so candidates close to it
  // are also marked down.
  std::vector<const Point*> running;
  for (const Observation& trial : history) {
    if (trial.state != Observation::State::pending) continue;
    running.push_back(&trial.point);
    bad.push_back({&trial.point, 1, good_width});
  }
  const ParzenEstimator near_good(space, good);
  const ParzenEstimator near_bad(space, bad);

  RandomSequence random(stream);
  std::optional<Point> best;
  double best_ratio = -HUGE_VAL;
  for (int draws = 0, found = 0; draws < most_attempts && found < candidates; ++draws) {
    Point point = near_good.draw(random);
    if (!is_new(point)) continue;
    ++found;
    const double ratio = near_good.log_density(point) - near_bad.log_density(point) +
                         log_clearance(space, point, running, good_width / 4);
    if (ratio > best_ratio) {
      best_ratio = ratio;
      best = std::move(point);
    }
  }
  return best;
}

}  // namespace reel::sweeps
