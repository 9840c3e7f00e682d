#include "check/layer_case.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

#include "reel/core/fail.h"
#include "reel/kernels/simd.h"
#include "reel/kernels/tensors.h"

namespace reel::checks {
namespace {

// Errors are shares of an array's largest element. Sums in another order differ by far less.
double tolerance_of(DType dtype) { return dtype == DType::float32 ? 1e-3 : 1e-9; }

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double largest_of(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// The output and the gradients, as messages name them.
Arrays results_of(const Outcome& outcome) {
  Arrays results{{"the output", outcome.y}};
  for (const auto& [name, values] : outcome.gradients) results["the gradient of " + name] = values;
  return results;
}

void expect_close(const Outcome& actual, const Outcome& expected, double tolerance,
                  std::string_view fault) {
  if (actual.shape != expected.shape) {
    fail("{}: the output is {}, not {}", fault, to_string(actual.shape), to_string(expected.shape));
  }
  // A gradient that cancels to zero keeps the rounding of the larger ones.
  double floor = 0;
  for (const auto& [name, values] : expected.gradients) floor = std::max(floor, largest_of(values));
  const Arrays wanted = results_of(expected);
  const Arrays got = results_of(actual);
  for (const auto& [name, values] : std::views::reverse(got)) {  // the output first
    const std::vector<double>& right = wanted.at(name);
    const double allowed = tolerance * std::max(largest_of(right), 0.01 * floor);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == right[i] || std::abs(values[i] - right[i]) <= allowed) continue;
      fail("{}: element {} of {} is {}, not {}", fault, i, name, values[i], right[i]);
    }
  }
}

void expect_finite(const Outcome& outcome, std::string_view cause) {
  const Arrays results = results_of(outcome);
  for (const auto& [name, values] : std::views::reverse(results)) {
    const auto bad = std::ranges::find_if_not(values, [](double x) { return std::isfinite(x); });
    if (bad == values.end()) continue;
    fail("element {} of {} is {}: {}", bad - values.begin(), name, *bad, cause);
  }
}

// So that a broadcast tensor can hold the values.
void repeat_first_row(std::vector<double>& values, const Shape& shape) {
  if (values.empty() || shape.empty()) return;
  const std::size_t period = values.size() / shape[0];
  for (std::size_t i = period; i < values.size(); ++i) values[i] = values[i - period];
}

class SimdTarget {
 public:
  explicit SimdTarget(const std::string& name) { kernels::use_simd_target(name); }
  ~SimdTarget() { kernels::use_simd_target(best_); }
  SimdTarget(const SimdTarget&) = delete;
  SimdTarget& operator=(const SimdTarget&) = delete;

 private:
  std::string best_ = kernels::simd_targets().front();
};

}  // namespace

LayerCase::LayerCase(Problem problem, DType finest)
    : problem_(std::move(problem)),
      finest_(finest),
      expected_(run({.dtype = finest, .poisons_memory = true})) {
  expect_finite(expected_,
                "it comes from memory that was never written, or from inputs outside the layer's "
                "domain");
}

std::vector<DType> LayerCase::dtypes() const {
  return finest_ == DType::float32 ? std::vector{finest_} : std::vector{finest_, DType::float32};
}

Outcome LayerCase::run(const Problem& problem, const Trial& trial) {
  try {
    return run_trial(problem, trial);
  } catch (const Error& error) {
    const bool is_packed = trial.x == Layout::packed && trial.dy == Layout::packed;
    fail("in {} on {}{}: {}", to_string(trial.dtype), to_string(trial.device),
         is_packed ? "" : ", with strided operands", error.what());
  }
}

void LayerCase::check_memory(Device device) const {
  const Trial trial{
      .dtype = DType::float32, .device = device, .threads = 2, .poisons_memory = true};
  const Outcome real = run(trial);
  expect_finite(real, "it comes from memory that was never written");
  const Outcome dry = run({.dtype = trial.dtype, .device = device.dry_run(), .threads = 2});
  if (dry.peak_bytes != real.peak_bytes) {
    fail(
        "the dry run counts {} bytes on {}, but the layer takes {}; allocate in the op or ask for "
        "a workspace, and never in run()",
        dry.peak_bytes, to_string(device), real.peak_bytes);
  }
}

// Of dy . y, by central differences.
double LayerCase::slope_along(const std::string& name, const std::vector<double>& direction,
                              double step) const {
  const auto output_at = [&](double distance) {
    Problem moved = problem_;
    std::vector<double>& values = moved.variables.at(name);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += distance * direction[i];
    return run(moved, {.dtype = finest_, .calls = Calls::forward_only}).y;
  };
  std::vector<double> change = output_at(step);
  std::ranges::transform(change, output_at(-step), change.begin(), std::minus());
  return dot(change, problem_.dy) / (2 * step);
}

// Along a random direction, one wrong element shows, at the cost of two calls and not two for each.
// A long step may cross a kink and a short one drowns in rounding, but a wrong gradient fits none.
void LayerCase::check_gradients() const {
  expect_close(run({.dtype = finest_, .calls = Calls::forward_only}), expected_,
               tolerance_of(finest_), "it computes something else without a tape");
  const bool is_coarse = finest_ == DType::float32;
  const auto steps =
      is_coarse ? std::array{3e-3, 1e-3, 1e-2, 3e-4} : std::array{1e-6, 1e-4, 1e-7, 1e-8};
  const double noise = (is_coarse ? 1e-3 : 1e-8) * std::sqrt(dot(expected_.y, expected_.y));
  for (const auto& [name, gradient] : expected_.gradients) {
    const double allowed = (is_coarse ? 3e-2 : 1e-5) * std::sqrt(dot(gradient, gradient)) + noise;
    for (std::uint64_t round = 0; round < 2; ++round) {
      const RandomStream stream = RandomStream(problem_.seed) / name / round;
      const auto direction = normal({std::ssize(gradient)}, 0, 1, stream).to_vector<double>();
      const double slope = dot(gradient, direction);
      const auto fits = [&](double step) {
        return std::abs(slope_along(name, direction, step) - slope) <= allowed;
      };
      if (std::ranges::any_of(steps, fits)) continue;
      fail(
          "the gradient of {} is wrong: along a random direction, backward gives the slope {:.7g} "
          "and finite differences give {:.7g}",
          name, slope, slope_along(name, direction, steps.front()));
    }
  }
}

void LayerCase::check_dtypes_and_simd() const {
  for (const std::string& name : kernels::simd_targets()) {
    const SimdTarget target(name);
    for (const DType dtype : dtypes()) {
      expect_close(run({.dtype = dtype}), expected_, tolerance_of(dtype),
                   fmt::format("{} with {} differs from {} with the widest vectors",
                               to_string(dtype), name, to_string(finest_)));
    }
  }
}

void LayerCase::check_layouts(Device device) const {
  using enum Layout;
  for (const DType dtype : dtypes()) {
    for (const bool of_input : {true, false}) {
      const auto expect_same = [&](const Problem& problem, Layout layout, const Outcome& expected) {
        Trial trial{.dtype = dtype, .device = device};
        (of_input ? trial.x : trial.dy) = layout;
        expect_close(run(problem, trial), expected, tolerance_of(dtype),
                     fmt::format("strides change the result on {}; is contiguous() missing? With "
                                 "a {} {}",
                                 to_string(device), to_string(layout),
                                 of_input ? "input" : "output gradient"));
      };
      for (const Layout layout :
           {transposed, padded, reversed, misaligned, channels_last, stepped}) {
        expect_same(problem_, layout, expected_);
      }
      if (dtype != finest_) continue;  // equal rows may cancel, and leave only rounding
      Problem repeating = problem_;
      repeat_first_row(of_input ? repeating.variables.at(input_name) : repeating.dy,
                       of_input ? problem_.input : problem_.output);
      expect_same(repeating, broadcast, run(repeating, {.dtype = dtype, .device = device}));
    }
  }
}

void LayerCase::check_accumulation(Device device) const {
  const Outcome sum = run({.dtype = finest_, .device = device, .calls = Calls::twice_apart});
  for (const Calls calls : {Calls::twice_on_one_tape, Calls::twice_on_two_tapes}) {
    Outcome outcome = run({.dtype = finest_, .device = device, .calls = calls});
    outcome.y = sum.y;  // of another call, perhaps
    expect_close(outcome, sum, tolerance_of(finest_),
                 fmt::format("the gradients of two calls do not add up on {}", to_string(device)));
  }
}

void LayerCase::check_thread_counts() const {
  for (const DType dtype : dtypes()) {
    const Outcome alone = run({.dtype = dtype});
    for (const auto& [threads, scrambles] :
         {std::pair{2, true}, {3, true}, {2, false}, {5, false}}) {
      expect_close(
          run({.dtype = dtype, .threads = threads, .scrambles_tasks = scrambles}), alone, 0,
          fmt::format("it is not deterministic: {} threads give other bits than one, in {}",
                      threads, to_string(dtype)));
    }
  }
}

void LayerCase::check_gpu(Device gpu) const {
  for (const DType dtype : dtypes()) {
    const Outcome first = run({.dtype = dtype, .device = gpu, .exact_memory = true});
    expect_close(first, expected_, tolerance_of(dtype),
                 fmt::format("{} differs from the CPU, in {}", to_string(gpu), to_string(dtype)));
    expect_close(run({.dtype = dtype, .device = gpu}), first, 0,
                 fmt::format("it is not deterministic: two runs on {} differ", to_string(gpu)));
  }
}

}  // namespace reel::checks
