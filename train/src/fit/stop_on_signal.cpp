#include "reel/train/stop_on_signal.h"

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

// A process has one handler for a signal, so this state cannot but be global.
struct Handling {
  std::atomic<std::int64_t> requested_at = never;
  std::mutex mutex;  // for the rest
  int users = 0;
  struct sigaction earlier_interrupt{};
  struct sigaction earlier_terminate{};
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
  ::sigaction(SIGINT, &action, &handling.earlier_interrupt);
  ::sigaction(SIGTERM, &action, &handling.earlier_terminate);
}

StopOnSignal::~StopOnSignal() {
  const std::scoped_lock lock(handling.mutex);
  if (--handling.users > 0) return;
  ::sigaction(SIGINT, &handling.earlier_interrupt, nullptr);
  ::sigaction(SIGTERM, &handling.earlier_terminate, nullptr);
  handling.requested_at = never;
}

bool StopOnSignal::requested() { return handling.requested_at != never; }

}  // namespace reel
