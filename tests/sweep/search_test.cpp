#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sampler.h"

namespace reel::sweeps {
namespace {

using ::testing::ElementsAre;
using State = Observation::State;
using Variables = std::vector<AnySetting>;
using History = std::vector<Observation>;
using Loss = std::function<double(const Point&)>;

AnySetting in(SettingRange range) { return {.range = range}; }
AnySetting among(std::vector<SettingValue> values) { return {.values = std::move(values)}; }

double first_coordinate(const Point& point) { return point.empty() ? 0 : point[0]; }

// A loss of NaN is a failure.
History run(Search search, const Variables& variables, std::size_t trials, std::uint64_t seed = 0,
            const Loss& loss = first_coordinate) {
  History history;
  while (history.size() < trials) {
    const std::optional<Point> point = next_point(search, variables, history, seed);
    if (!point) break;
    const double value = loss(*point);
    history.push_back({*point, std::isnan(value) ? State::failed : State::scored, value});
  }
  return history;
}

std::vector<Point> points_of(const History& history) {
  std::vector<Point> points;
  points.reserve(history.size());
  for (const Observation& trial : history) points.push_back(trial.point);
  return points;
}

double share_where(std::span<const Observation> trials,
                   const std::function<bool(const Point&)>& test) {
  return double(std::ranges::count_if(trials, test, &Observation::point)) / double(trials.size());
}

double median_best(Search search, const Variables& variables, const Loss& loss) {
  std::vector<double> bests(9);
  for (std::uint64_t seed = 0; seed < bests.size(); ++seed) {
    bests[seed] =
        std::ranges::min(run(search, variables, 80, seed, loss), {}, &Observation::loss).loss;
  }
  std::ranges::sort(bests);
  return bests[4];
}

TEST(GridSearch, VisitsEachPointOnceWithTheLastVariableFastest) {
  const Variables variables{among({8, 4}), among({"a", "b", "c"})};
  History history = run(Search::grid, variables, 99);
  EXPECT_THAT(points_of(history), ElementsAre(Point{0, 0}, Point{0, 1}, Point{0, 2}, Point{1, 0},
                                              Point{1, 1}, Point{1, 2}));
  history.erase(history.begin() + 2);
  EXPECT_EQ(next_point(Search::grid, variables, history, 0), (Point{0, 2}));
}

TEST(GridSearch, TakesMorePointsThanAnIntegerCounts) {
  const History history = run(Search::grid, Variables(100, among({1, 2, 3})), 5);
  EXPECT_THAT(std::span(history.at(4).point).last(3), ElementsAre(0, 1, 1));
}

TEST(Searches, EndAFiniteSpaceWithoutARepeat) {
  const std::pair<Variables, std::size_t> spaces[] = {
      {{}, 1},
      {{among({"only"})}, 1},
      {{among({"a", "b"}), among({10, 1, 5}), in({-3, 3, false, true})}, 42},
      {{in({1, 300, true, true})}, 300},
      {{in({1, 1 + 0x3p-52})}, 4}};
  for (const Search search : {Search::random, Search::tpe}) {
    for (const auto& [variables, size] : spaces) {
      const std::vector<Point> points = points_of(run(search, variables, 999));
      EXPECT_EQ(points.size(), size);
      EXPECT_EQ(std::set(points.begin(), points.end()).size(), size);
    }
  }
}

TEST(Searches, StayInTheirRanges) {
  const Variables variables{in({-1e308, 1e308}), in({1e-300, 1e300, true}),
                            in({0.123456789, 0.1234568}), in({-0x1p53, 0x1p53, false, true}),
                            in({1, 2, true, true})};
  for (const Search search : {Search::random, Search::tpe}) {
    const History history = run(search, variables, 60);
    ASSERT_EQ(history.size(), 60);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      const SettingRange range = variables[i].range.value_or(SettingRange{});
      EXPECT_EQ(1, share_where(history, [&](const Point& x) {
                  return x[i] >= range.low && x[i] <= range.high &&
                         (!range.integer || x[i] == std::round(x[i]));
                }));
    }
  }
}

TEST(Searches, FollowFromTheSeed) {
  const Variables variables{in({0, 1}), among({"a", "b"})};
  for (const Search search : {Search::random, Search::tpe}) {
    EXPECT_EQ(points_of(run(search, variables, 30, 7)), points_of(run(search, variables, 30, 7)));
    EXPECT_NE(points_of(run(search, variables, 30, 7)), points_of(run(search, variables, 30, 8)));
  }
  EXPECT_EQ(points_of(run(Search::random, variables, 30)),
            points_of(run(Search::random, variables, 30, 0, [](const Point&) { return NAN; })));
}

TEST(RandomSearch, IsUniformOnEachScale) {
  const History history =
      run(Search::random,
          {in({-1, 3}), in({1e-4, 1, true}), in({1, 4, false, true}), among({9, 1, 5, 3})}, 800);
  EXPECT_NEAR(share_where(history, [](const Point& x) { return x[0] < 0; }), 0.25, 0.05);
  EXPECT_NEAR(share_where(history, [](const Point& x) { return x[1] < 1e-3; }), 0.25, 0.05);
  EXPECT_NEAR(share_where(history, [](const Point& x) { return x[2] == 4; }), 0.25, 0.05);
  EXPECT_NEAR(share_where(history, [](const Point& x) { return x[3] == 0; }), 0.25, 0.05);
}

TEST(RandomSearch, DrawsNumbersThatAreShortToType) {
  for (const Observation& trial : run(Search::random, {in({0, 1}), in({1e-3, 1, true})}, 50)) {
    EXPECT_LE(fmt::to_string(trial.point[0]).size(), 6);
    EXPECT_LE(fmt::to_string(trial.point[1]).size(), 9);
  }
}

TEST(Tpe, BeatsRandomSearchOnEachKindOfVariable) {
  const Variables variables{in({1e-5, 1, true}), in({0, 1}), in({1, 40, false, true}),
                            among({"a", "b", "c", "d"}), among({64, 8, 512, 16, 256, 32, 128})};
  const Loss loss = [](const Point& x) {
    constexpr double doublings[] = {1, -2, 4, -1, 3, 0, 2};
    return std::pow(std::log10(x[0]) + 2, 2) + 4 * std::pow(x[1] - 0.8, 2) +
           std::abs(x[2] - 11) / 10 + (x[3] == 2 ? 0 : 0.5) + std::abs(doublings[int(x[4])]) / 4;
  };
  EXPECT_LT(median_best(Search::tpe, variables, loss),
            median_best(Search::random, variables, loss) / 5);
}

TEST(Tpe, GoesByRankAlone) {
  const Variables variables{in({0, 1}), in({0, 1})};
  const Loss huge = [](const Point& x) { return std::exp(600 * x[0]); };
  EXPECT_EQ(points_of(run(Search::tpe, variables, 40, 0, huge)),
            points_of(run(Search::tpe, variables, 40)));
}

TEST(Tpe, KeepsAwayFromFailures) {
  const Loss loss = [](const Point& x) { return x[0] > 0.3 ? NAN : x[1]; };
  const History history = run(Search::tpe, {in({0, 1}), in({0, 1})}, 80, 0, loss);
  EXPECT_LT(share_where(std::span(history).last(60), [](const Point& x) { return x[0] > 0.3; }),
            0.3);
}

TEST(Tpe, LeavesAPlaceWhereAllIsAlike) {
  for (const State state : {State::failed, State::scored}) {
    History history;
    for (int i = 0; i < 20; ++i) history.push_back({{i / 40.0}, state, 2.3});
    EXPECT_GT(next_point(Search::tpe, Variables{in({0, 1})}, history, 0), Point{0.7});
  }
}

TEST(Tpe, KeepsAwayFromRunningTrials) {
  const Variables variables{in({0, 1}), in({0, 1})};
  const Loss loss = [](const Point& x) { return std::hypot(x[0] - 0.4, x[1] - 0.6); };
  // Both histories are equally long, so the same candidates are drawn.
  int moved = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    History history = run(Search::tpe, variables, 30, seed, loss);
    history.push_back({{1, 0}, State::pending});
    const Point first = next_point(Search::tpe, variables, history, seed).value_or(Point{0, 0});
    history.back().point = {first[0] + 1e-6, first[1]};
    const Point second = next_point(Search::tpe, variables, history, seed).value_or(first);
    moved += std::hypot(first[0] - second[0], first[1] - second[1]) > 0.01 ? 1 : 0;
  }
  EXPECT_GE(moved, 15);
}

}  // namespace
}  // namespace reel::sweeps
