#include "cpu/runtime/thread_team.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <linux/futex.h>
#include <omp.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "reel/core/cores.h"
#include "reel/core/integers.h"
#include "reel/core/progress_hook.h"

#include "cpu/runtime/flush_denormals.h"
#include "cpu/runtime/parallel.h"

namespace reel::kernels::cpu {
namespace {

using namespace std::chrono_literals;

// A waiting thread spins, offers its core to others now and then, and sleeps once the wait is long
// beside a wake-up.
constexpr auto between_yields = 25us;
constexpr auto longest_spin = 2ms;

bool waits_passively() {
  static const bool is_passive = [] {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    return policy != nullptr && ::strcasecmp(policy, "passive") == 0;
  }();
  return is_passive;
}

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// False if it is time to sleep.
template <class Ready>
bool spin_until(const Ready& ready, Clock::time_point start) {
  if (waits_passively()) return ready();
  Clock::time_point yielded = start;
  for (int round = 1; !ready(); ++round) {
    relax();
    if (round % 32 != 0) continue;
    const Clock::time_point now = Clock::now();
    if (now - start > longest_spin) return false;
    if (now - yielded > between_yields) {
      std::this_thread::yield();
      yielded = Clock::now();
    }
  }
  return true;
}

// std::atomic's own wait shares its count of sleepers among addresses, and spins first.
void futex(std::atomic<std::uint32_t>& word, int operation) {
  ::syscall(SYS_futex, &word, operation, 1, nullptr);
}

}  // namespace

ThreadTeam::ThreadTeam(int threads)
    : shares_(threads), monitor_(threads), host_([this, cores = allowed_cores()] {
        omp_set_dynamic(0);
#pragma omp parallel num_threads(this->threads() - 1)
        {
          const int worker = 1 + omp_get_thread_num();
          run_on(cores);
          help(worker);
        }
      }) {
}

ThreadTeam::~ThreadTeam() {
  is_stopping_ = true;
  wake(1, threads());
  host_.join();
}

void ThreadTeam::run(int threads, std::int64_t tasks, Body body) noexcept {
  const int workers = static_cast<int>(std::min<std::int64_t>(monitor_.team_size(threads), tasks));
  unfinished_.store(tasks, std::memory_order_relaxed);
  for (int worker = 0; worker < workers; ++worker) {
    Share& share = shares_[worker];
    share.body = body;
    share.end = ceil_div(tasks * (worker + 1), workers);
    const std::uint64_t count = share.end - ceil_div(tasks * worker, workers);
    share.offer.store({count, static_cast<std::uint64_t>(workers)}, std::memory_order_release);
  }
  wake(1, workers);
  work(0, workers);
  wait_until(0, [&] { return unfinished_ == 0; });
}

void ThreadTeam::help(int worker) {
  stay_serial();
  for (Offer offer; !is_stopping_;) {
    wait_until(worker, [&] {
      offer = shares_[worker].offer;
      return offer.tasks > 0 || is_stopping_;
    });
    if (offer.tasks > 0) work(worker, offer.workers);
  }
}

// A helper that is late may find the next kernel's tasks here, which is as good.
void ThreadTeam::work(int worker, int workers) {
  const FlushDenormals flush;
  ProgressHook* const hook = this_thread_state.progress_hook;
  for (int i = 0; i < workers; ++i) {
    Share& share = shares_[(worker + i) % workers];
    std::int64_t finished = 0;
    for (Offer seen = share.offer; seen.tasks > 0 && std::cmp_less(worker, seen.workers);) {
      Offer rest = seen;
      --rest.tasks;
      if (!share.offer.compare_exchange_weak(seen, rest)) continue;
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is set before the offer
      (*share.body)(share.end - static_cast<std::int64_t>(seen.tasks), worker);
      ++finished;
      if (hook != nullptr) hook->poll();
      seen = share.offer;
    }
    if (finished > 0 && unfinished_.fetch_sub(finished) == finished && worker != 0) wake(0, 1);
  }
}

template <class Ready>
void ThreadTeam::wait_until(int worker, const Ready& ready) {
  std::atomic<std::uint32_t>& is_asleep = shares_[worker].is_asleep;
  for (Clock::time_point start = Clock::now();;) {
    const bool is_ready = spin_until(ready, start);
    monitor_.record_wait(worker, start);
    if (is_ready) return;
    start = Clock::now();
    is_asleep = 1;
    if (!ready()) futex(is_asleep, FUTEX_WAIT_PRIVATE);
    is_asleep = 0;
    if (worker != 0) start = Clock::now();  // a helper's sleep holds up nobody
  }
}

// Either a worker sees what was written before this call, or this sees that it sleeps.
void ThreadTeam::wake(int first, int end) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (int worker = first; worker < end; ++worker) {
    std::atomic<std::uint32_t>& is_asleep = shares_[worker].is_asleep;
    if (is_asleep != 0 && is_asleep.exchange(0) != 0) futex(is_asleep, FUTEX_WAKE_PRIVATE);
  }
}

}  // namespace reel::kernels::cpu
