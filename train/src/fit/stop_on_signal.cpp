#include "reel/train/stop_on_signal.h"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <mutex>

namespace reel {
namespace {

// `timeout` and some schedulers signal a process and then its whole group, which is one request.
constexpr std::int64_t echo_nanoseconds = 100'000'000;
constexpr std::int64_t never = -1;
// mpiexec passes the last two on without killing; schedulers send them as a warning.
constexpr std::array stop_signals{SIGINT, SIGTERM, SIGUSR1, SIGUSR2};

// A process has one handler for a signal, so this state cannot but be global.
struct Handling {
  std::atomic<std::int64_t> requested_at = never;
  std::mutex mutex;  // for the rest
  int users = 0;
  std::array<struct sigaction, stop_signals.size()> earlier{};
};
constinit Handling handling;

void on_signal(int signal) {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  std::int64_t first = never;
  if (handling.requested_at.compare_exchange_strong(first, now)) return;
  if (signal != SIGINT || now - first < echo_nanoseconds) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

}  // namespace

StopOnSignal::StopOnSignal() {
  const std::scoped_lock lock(handling.mutex);
  if (handling.users++ > 0) return;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    ::sigaction(stop_signals[i], &action, &handling.earlier[i]);
  }
}

StopOnSignal::~StopOnSignal() {
  const std::scoped_lock lock(handling.mutex);
  if (--handling.users > 0) return;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    ::sigaction(stop_signals[i], &handling.earlier[i], nullptr);
  }
  handling.requested_at = never;
}

bool StopOnSignal::requested() { return handling.requested_at != never; }

}  // namespace reel
