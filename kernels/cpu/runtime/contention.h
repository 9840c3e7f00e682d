// Shrinking a team while other processes compete for its cores. No result depends on its size.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <vector>

namespace reel::kernels::cpu {

using Clock = std::chrono::steady_clock;

/// What a team went through in a stretch of time. The loads are in cores.
struct Contention {
  Clock::duration time{};
  /// The team's threads were runnable, but not running.
  double preempted = 0;
  /// They waited for each other.
  double waiting = 0;
  /// The threads of all the process's teams, less the CPU time that the process got.
  double shortfall = 0;
};

/// Gives up a thread for each core that the team keeps losing, and tries more again after a pause,
/// which doubles while those tries fail.
class TeamLimit {
 public:
  int applied_to(int threads) const { return std::min(threads, limit_); }
  /// `threads` is what the team was asked for meanwhile.
  void update(int threads, const Contention& contention);

 private:
  static constexpr int none = std::numeric_limits<int>::max();

  int limit_ = none;
  int growth_ = 1;
  Clock::duration pause_{}, rest_of_pause_{};
};

/// Measures a team's contention, and applies its limit.
class ContentionMonitor {
 public:
  explicit ContentionMonitor(int threads) : meters_(threads) {}
  ~ContentionMonitor();
  ContentionMonitor(const ContentionMonitor&) = delete;
  ContentionMonitor& operator=(const ContentionMonitor&) = delete;

  /// For the owner: how many of `threads` the next kernel should use.
  int team_size(int threads);
  /// For each worker's own thread, which has waited since `start`.
  void record_wait(int worker, Clock::time_point start);

 private:
  /// A thread's counters at one moment.
  struct Usage {
    Clock::time_point time;
    Clock::duration running{};
    std::int64_t sleeps = -1, preemptions = 0;
  };
  struct alignas(64) Meter {
    Usage last;
    Clock::duration waited{};  // since then
  };

  std::vector<Meter> meters_;
  std::atomic<Clock::rep> preempted_ = 0, waited_ = 0;  // by all, in this window

  alignas(64) TeamLimit limit_;  // the rest is the owner's
  int size_ = 0;
  Clock::time_point window_start_;
  Clock::duration process_time_{};  // at that moment
};

}  // namespace reel::kernels::cpu
