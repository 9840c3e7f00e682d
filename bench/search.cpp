// Runs the samplers of a sweep on two standard test functions, for search.py.
//
//     reel-bench-search branin|hartmann6 random|tpe TRIALS SEEDS JOBS
//
// Prints a line for each seed: the best value, then the point that gave it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sampler.h"

namespace {

using reel::AnySetting;
using reel::sweeps::Observation;
using reel::sweeps::Point;

double branin(const Point& x) {
  using std::numbers::pi;
  const double valley = x[1] - 5.1 / (4 * pi * pi) * x[0] * x[0] + 5 / pi * x[0] - 6;
  return valley * valley + 10 * (1 - 1 / (8 * pi)) * std::cos(x[0]) + 10;
}

double hartmann6(const Point& x) {
  constexpr double depths[] = {1, 1.2, 3, 3.2};
  constexpr double steepness[][6] = {{10, 3, 17, 3.5, 1.7, 8},
                                     {0.05, 10, 17, 0.1, 8, 14},
                                     {3, 3.5, 1.7, 10, 17, 8},
                                     {17, 8, 0.05, 10, 0.1, 14}};
  constexpr double centres[][6] = {{0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886},
                                   {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991},
                                   {0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650},
                                   {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}};
  double sum = 0;
  for (int well = 0; well < 4; ++well) {
    double exponent = 0;
    for (int i = 0; i < 6; ++i)
      exponent += steepness[well][i] * std::pow(x[i] - centres[well][i], 2);
    sum -= depths[well] * std::exp(-exponent);
  }
  return sum;
}

struct Problem {
  double (*function)(const Point&);
  std::vector<AnySetting> variables;
};

AnySetting between(double low, double high) { return {.range = reel::SettingRange{low, high}}; }

// Trials end in the order of their start, so each is chosen while `jobs` - 1 others are running.
Observation best_of(const Problem& problem, reel::Search search, int trials, int jobs, int seed) {
  std::vector<Observation> history;
  const auto finish = [&](Observation& trial) {
    trial.state = Observation::State::scored;
    trial.loss = problem.function(trial.point);
  };
  for (int trial = 0; trial < trials; ++trial) {
    if (trial >= jobs) finish(history[trial - jobs]);
    if (auto point = reel::sweeps::next_point(search, problem.variables, history, seed)) {
      history.push_back({*std::move(point)});
    }
  }
  std::ranges::for_each(history, finish);
  return std::ranges::min(history, {}, &Observation::loss);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv, argv + argc);
  const auto count = [&](int word) { return int(std::strtol(argv[word], nullptr, 10)); };
  if (argc != 6 || (words[1] != "branin" && words[1] != "hartmann6") ||
      (words[2] != "random" && words[2] != "tpe") || std::min({count(3), count(4), count(5)}) < 1) {
    std::fputs("usage: reel-bench-search branin|hartmann6 random|tpe TRIALS SEEDS JOBS\n", stderr);
    return 2;
  }
  const Problem problem = words[1] == "branin" ? Problem{branin, {between(-5, 10), between(0, 15)}}
                                               : Problem{hartmann6, std::vector(6, between(0, 1))};
  const reel::Search search = words[2] == "tpe" ? reel::Search::tpe : reel::Search::random;
  for (int seed = 0; seed < count(4); ++seed) {
    const Observation best = best_of(problem, search, count(3), count(5), seed);
    std::puts(fmt::format("{} {}", best.loss, fmt::join(best.point, " ")).c_str());
  }
}
