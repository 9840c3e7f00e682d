#include "cpu/runtime/contention.h"

#include <cmath>
#include <ctime>
#include <utility>

#include <sys/resource.h>

namespace reel::kernels::cpu {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration between_readings = 1ms;
constexpr Clock::duration window = 20ms;  // several of the scheduler's time slices
constexpr Clock::duration longest_pause = 500ms;
// A thread that shares its core with a busy process loses half of it, or more.
constexpr double tolerated_cores = 1.0 / 3;

std::atomic<int> threads_in_teams = 0;

Clock::duration cpu_time(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void TeamLimit::update(int threads, const Contention& contention) {
  // Preemption does no harm if nobody waits, as in long kernels. Nor do fewer threads help if the
  // cores went to this process's other work, such as a loader's.
  const double lost = std::min({contention.preempted, contention.waiting, contention.shortfall});
  if (lost > tolerated_cores) {
    if (pause_ < window / 2) {  // once may be a short task of the system's
      pause_ = window / 2;
      return;
    }
    limit_ = std::max(1, applied_to(threads) - static_cast<int>(std::ceil(lost - tolerated_cores)));
    growth_ = 1;
    rest_of_pause_ = pause_ = std::min(2 * pause_, longest_pause);
    return;
  }
  rest_of_pause_ -= std::min(rest_of_pause_, contention.time);
  if (rest_of_pause_ > Clock::duration::zero()) return;
  if (limit_ >= threads) {
    limit_ = none;
    pause_ /= 2;
  } else {
    limit_ += growth_;
    growth_ = std::min(2 * growth_, threads);
  }
}

ContentionMonitor::~ContentionMonitor() { threads_in_teams -= size_; }

int ContentionMonitor::team_size(int threads) {
  const Clock::time_point now = Clock::now();
  if (now - window_start_ >= window) {
    const Clock::duration time = now - std::exchange(window_start_, now);
    const Clock::duration before = std::exchange(process_time_, cpu_time(CLOCK_PROCESS_CPUTIME_ID));
    const auto cores = [&](Clock::rep ticks) { return double(ticks) / double(time.count()); };
    limit_.update(threads,
                  {.time = time,
                   .preempted = cores(preempted_.exchange(0)),
                   .waiting = cores(waited_.exchange(0)),
                   .shortfall = threads_in_teams - cores((process_time_ - before).count())});
  }
  const int size = limit_.applied_to(threads);
  if (size != size_) threads_in_teams += size - std::exchange(size_, size);
  return size;
}

void ContentionMonitor::record_wait(int worker, Clock::time_point start) {
  Meter& meter = meters_[worker];
  const Clock::time_point now = Clock::now();
  meter.waited += now - start;
  if (now - meter.last.time < between_readings) return;

  rusage counts{};
  ::getrusage(RUSAGE_THREAD, &counts);
  const Usage usage{now, cpu_time(CLOCK_THREAD_CPUTIME_ID), counts.ru_nvcsw, counts.ru_nivcsw};
  const Usage last = std::exchange(meter.last, usage);
  // Time off the core is preemption only if the thread did not sleep.
  if (usage.sleeps == last.sleeps && usage.preemptions > last.preemptions) {
    preempted_ += ((now - last.time) - (usage.running - last.running)).count();
  }
  waited_ += std::exchange(meter.waited, {}).count();
}

}  // namespace reel::kernels::cpu
