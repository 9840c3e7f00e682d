#include "reel/batch/search.h"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/integers.h"
#include "reel/core/stopwatch.h"
#include "reel/core/units.h"

#include "trials.h"

namespace reel {
namespace {

constexpr std::int64_t usual_first_rung = 8;
constexpr double most_seconds_of_a_rung = 0.25;
// Throughputs within this ratio count as alike.
constexpr double alike = 0.9;
constexpr int rungs_of_a_plateau = 3;

void check(const BatchJob& job, const BatchSearchOptions& options) {
  if (!job.rehearse) fail("batch search: the job has no function to rehearse");
  if (options.device.is_dry_run()) {
    fail("batch search: expected a real device, got {}", to_string(options.device));
  }
  if (options.start < 1 || options.max < 1) {
    fail("batch search: start and max must be 1 or more, got {} and {}", options.start,
         options.max);
  }
  const auto expect_not_negative = [](const char* name, auto value) {
    if (!(value >= 0)) fail("batch search: {} must be 0 or more, got {}", name, value);
  };
  expect_not_negative("the job's rows", job.rows);
  expect_not_negative("memory_limit", options.memory_limit);
  expect_not_negative("timing_seconds", options.timing_seconds);
}

std::int64_t most_of(const BatchJob& job, const BatchSearchOptions& options) {
  return job.rows > 0 ? std::min(job.rows, options.max) : options.max;
}

// 0 if nothing fits. A size that the job cannot train on is passed over as if it did fit.
std::int64_t largest_by(Trials& trials, BatchMethod method, std::int64_t start, std::int64_t most) {
  const auto is_too_small = [&](std::int64_t size) { return size == 1 && trials.smallest() > 1; };
  const auto fits = [&](std::int64_t size) {
    if (is_too_small(size)) return true;
    return (method == BatchMethod::predict ? trials.dry_run(size) : trials.real_steps(size)).fits;
  };
  const std::int64_t largest = largest_that(fits, start, most);
  return is_too_small(largest) ? 0 : largest;
}

std::int64_t find_largest(Trials& trials, BatchMethod method, std::int64_t start,
                          std::int64_t most) {
  const std::int64_t largest = largest_by(trials, method, start, most);
  if (largest == 0) trials.fail_for_lack_of_memory();
  return largest;
}

// Powers of two, and the largest size itself.
std::vector<std::int64_t> ladder(std::int64_t smallest, std::int64_t largest) {
  const auto half = static_cast<std::int64_t>(std::bit_floor(std::uint64_t(largest / 2)));
  std::vector<std::int64_t> sizes;
  for (auto size = std::clamp(half, smallest, usual_first_rung); size < largest; size *= 2) {
    sizes.push_back(size);
  }
  sizes.push_back(largest);
  return sizes;
}

// At worst, all but the time that a rung is asked to spend grows with the size.
double seconds_expected(const BatchTry& before, std::int64_t size, double asked) {
  const double growth = double(size) / double(before.batch_size);
  const double overhead = std::max(before.seconds - asked, 0.0);
  return asked + growth * overhead;
}

// From small to large, so that each rung tells whether the next is within the budget.
std::vector<BatchTry> climb(Trials& trials, std::int64_t largest, double budget,
                            bool stop_at_plateau) {
  const std::vector<std::int64_t> sizes = ladder(trials.smallest(), largest);
  const double asked = std::min(most_seconds_of_a_rung, budget / double(2 * sizes.size()));
  const Stopwatch clock;
  std::vector<BatchTry> timed;
  double level = 0;  // the throughput at the last clear rise
  int flat_rungs = 0;
  for (const std::int64_t size : sizes) {
    if (stop_at_plateau && flat_rungs == rungs_of_a_plateau) break;
    if (!timed.empty() && clock.seconds() + seconds_expected(timed.back(), size, asked) > budget) {
      break;
    }
    const BatchTry rung = trials.time(size, asked);
    if (!rung.fits) continue;
    timed.push_back(rung);
    const bool rises = alike * rung.samples_per_second() > level;
    flat_rungs = rises ? 0 : flat_rungs + 1;
    if (rises) level = rung.samples_per_second();
  }
  if (timed.empty()) trials.fail_for_lack_of_memory();
  return timed;
}

BatchTry fastest_of(const std::vector<BatchTry>& timed) {
  return std::ranges::max(timed, {}, &BatchTry::samples_per_second);
}

std::int64_t recommended_of(const std::vector<BatchTry>& timed) {
  const double enough = alike * fastest_of(timed).samples_per_second();
  const auto is_enough = [&](const BatchTry& rung) { return rung.samples_per_second() >= enough; };
  return std::ranges::find_if(timed, is_enough)->batch_size;
}

BatchSearch search(const BatchJob& job, const BatchSearchOptions& options, bool has_dry_runs) {
  check(job, options);
  Trials trials(job, options, has_dry_runs);
  const BatchMethod method = has_dry_runs ? options.method : BatchMethod::probe;
  const std::int64_t most = most_of(job, options);
  std::int64_t largest = find_largest(trials, method, options.start, most);
  // One try confirms a prediction, unless the device has less to give than it said.
  if (method == BatchMethod::predict) {
    largest = find_largest(trials, BatchMethod::probe, largest, largest);
  }

  BatchSearch result{.largest = largest, .limit = trials.limit()};
  for (const BatchTry& attempt : trials.log()) {
    if (attempt.batch_size == largest) result.peak_bytes = attempt.peak_bytes;
  }
  if (largest == most) result.limited_by = most == job.rows ? BatchBound::data : BatchBound::max;
  if (options.timing_seconds > 0) {
    const auto timed = climb(trials, largest, options.timing_seconds, /*stop_at_plateau=*/false);
    result.fastest = fastest_of(timed).batch_size;
    result.recommended = recommended_of(timed);
  }
  result.tries = trials.log();
  return result;
}

// What to do about a batch that is too large.
std::string remedy_for(const BatchJob& job, std::int64_t batch_size, Device device) {
  const BatchSearchOptions options{.device = device};
  Trials whole(job, options);
  const std::int64_t largest = largest_by(whole, BatchMethod::predict, options.start, batch_size);
  if (largest == 0) {
    const BatchTry least = whole.dry_run(whole.smallest());
    return fmt::format("even a batch of {} needs {}, so try a smaller model", least.batch_size,
                       format_bytes(least.peak_bytes));
  }
  std::string remedy = fmt::format("--batch-size {} would fit", largest);
  if (!job.rehearse_in_parts) return remedy;

  const BatchJob accumulating{
      [&](Device twin, std::int64_t part) { job.rehearse_in_parts(twin, batch_size, part); }};
  Trials parts(accumulating, options);
  constexpr std::int64_t most_parts = 256;  // a dry run goes through each
  const std::int64_t least = ceil_div(batch_size, most_parts);
  if (!parts.dry_run(least).fits) return remedy;
  const std::int64_t part = largest_by(parts, BatchMethod::predict, least, batch_size);
  const std::int64_t even_part = ceil_div(batch_size, ceil_div(batch_size, part));  // as fit cuts
  return fmt::format("{}, and so would this batch with --micro-batch-size {}", remedy,
                     parts.dry_run(even_part).fits ? even_part : part);
}

}  // namespace

BatchSearch search_batch_size(const BatchJob& job, const BatchSearchOptions& options) {
  return search(job, options, /*has_dry_runs=*/true);
}

BatchSearch probe_batch_size(const std::function<void(std::int64_t)>& work,
                             const BatchSearchOptions& options) {
  if (!work) fail("probe_batch_size: the function is empty");
  return search({[&](Device, std::int64_t size) { work(size); }}, options, /*has_dry_runs=*/false);
}

std::int64_t recommend_batch_size(const BatchJob& job, const BatchSearchOptions& options) {
  check(job, options);
  Trials trials(job, options);
  const std::int64_t largest =
      find_largest(trials, options.method, options.start, most_of(job, options));
  if (options.timing_seconds == 0) return largest;
  return recommended_of(climb(trials, largest, options.timing_seconds, /*stop_at_plateau=*/true));
}

void check_batch_size(const BatchJob& job, std::int64_t batch_size, Device device) {
  check(job, {.device = device});
  const std::int64_t needed =
      Context::current().memory(device).live +
      peak_bytes(device, [&](Device twin) { job.rehearse(twin, batch_size); });
  check_memory(needed, device, [&] { return remedy_for(job, batch_size, device); });
}

}  // namespace reel
