#include "trials.h"

#include <algorithm>

#include "reel/core/context.h"
#include "reel/core/fail.h"
#include "reel/core/stopwatch.h"
#include "reel/core/units.h"

namespace reel {

using Kind = BatchTry::Kind;

Trials::Trials(const BatchJob& job, const BatchSearchOptions& options, bool has_dry_runs)
    : job_(job),
      options_(options),
      has_dry_runs_(has_dry_runs),
      live_(Context::current().memory(options.device).live),
      limit_(usable_memory(options.device)) {
  if (options.memory_limit > 0 && options.memory_limit < limit_.bytes) {
    limit_ = {options.memory_limit, "the search's limit"};
  }
}

std::int64_t Trials::predicted_peak(std::int64_t size) const {
  const std::int64_t peak =
      peak_bytes(options_.device, [&](Device twin) { job_.rehearse(twin, size); });
  if (peak == 0) {
    fail(
        "batch search: the job made no tensor on the dry-run device that it was given; make its "
        "model there, or call probe_batch_size");
  }
  return live_ + peak;
}

BatchTry Trials::dry_run(std::int64_t size) {
  const Stopwatch clock;
  const std::int64_t peak = predicted_peak(size);
  return record({Kind::dry_run, size, peak <= limit_.bytes, peak, clock.seconds()});
}

// A pool of its own gives the try's peak, and takes the try's cached blocks with it.
BatchTry Trials::run(Kind kind, std::int64_t size, const std::function<void()>& work) const {
  const Stopwatch clock;
  const Device device = options_.device;
  ContextOptions own = Context::current().options();
  // A machine that runs out kills the process, so the pool must refuse first. A GPU refuses by
  // itself, and another limit would change whether a loader keeps its data there.
  if (device.is_cpu()) own.memory_limit = std::max<std::int64_t>(limit_.bytes - live_, 1);
  BatchTry attempt{.kind = kind, .batch_size = size};
  try {
    Context context(own);
    work();
    context.wait(device);
    attempt.peak_bytes = live_ + context.memory(device).peak;
    attempt.fits = attempt.peak_bytes <= limit_.bytes;
  } catch (const OutOfMemory& error) {
    attempt.peak_bytes = live_ + error.needed_bytes();
  }
  attempt.seconds = clock.seconds();
  return attempt;
}

BatchTry Trials::real_steps(std::int64_t size) {
  return record(run(Kind::real_steps, size, [&] { job_.rehearse(options_.device, size); }));
}

double Trials::time_whole_calls(std::int64_t size, double seconds) const {
  const auto call = [&] {
    job_.rehearse(options_.device, size);
    Context::current().wait(options_.device);
  };
  call();  // fills the pool
  const Stopwatch clock;
  double calls = 0;
  do {
    call();
    ++calls;
  } while (clock.seconds() < seconds);
  return 1e3 * clock.seconds() / calls;
}

BatchTry Trials::time(std::int64_t size, double seconds) {
  const std::int64_t predicted = has_dry_runs_ ? predicted_peak(size) : 0;
  if (predicted > limit_.bytes) return record({Kind::timing, size, false, predicted});
  double step_ms = 0;
  BatchTry attempt = run(Kind::timing, size, [&] {
    step_ms = job_.time_step ? job_.time_step(options_.device, size, seconds)
                             : time_whole_calls(size, seconds);
  });
  attempt.peak_bytes = std::max(attempt.peak_bytes, predicted);
  if (attempt.fits) attempt.step_ms = step_ms;
  return record(attempt);
}

std::int64_t Trials::smallest() {
  if (!has_dry_runs_ || job_.rows == 1 || options_.max == 1) return 1;
  if (smallest_) return *smallest_;
  try {
    predicted_peak(1);
    return smallest_.emplace(1);
  } catch (const Error&) {
    predicted_peak(2);  // throws again, if the size was not the cause
    return smallest_.emplace(2);
  }
}

void Trials::fail_for_lack_of_memory() {
  const std::int64_t size = smallest();
  const std::int64_t needed = has_dry_runs_ ? predicted_peak(size) : log_.back().peak_bytes;
  const std::string room =
      needed > limit_.bytes
          ? fmt::format("only {} may be used ({})", format_bytes(limit_.bytes), limit_.source)
          : "its steps ran out of memory all the same";
  throw OutOfMemory(
      fmt::format("no batch fits: a batch of {} needs {}{} ({} bytes) of memory on {}, but {}; "
                  "try a smaller model",
                  size, has_dry_runs_ ? "" : "at least ", format_bytes(needed), needed,
                  to_string(options_.device), room),
      needed);
}

BatchTry Trials::record(const BatchTry& attempt) {
  if (options_.on_try) options_.on_try(attempt);
  return log_.emplace_back(attempt);
}

// Memory does not always rise with the size, as a kernel's workspace may shrink. So which boundary
// is found depends on the way there, and dry runs and real steps must take the same one.
std::int64_t largest_that(const std::function<bool(std::int64_t)>& fits, std::int64_t start,
                          std::int64_t most) {
  std::int64_t good = 0;
  std::int64_t size = std::min(start, most);
  while (fits(size)) {
    if (size == most) return most;
    good = size;
    size += std::min(size, most - size);
  }
  for (std::int64_t bad = size; bad - good > 1;) {
    const std::int64_t middle = good + (bad - good) / 2;
    (fits(middle) ? good : bad) = middle;
  }
  return good;
}

}  // namespace reel
