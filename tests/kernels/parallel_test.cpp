#include <atomic>
#include <csignal>
#include <latch>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <pthread.h>
#include <unistd.h>

#include "reel/core/cores.h"
#include "reel/kernels/cpu.h"

#include "cpu/runtime/contention.h"

namespace reel::kernels::cpu {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;

// Each task ran once, and no two of a worker at once.
void expect_sound_loop(int threads, std::int64_t tasks) {
  std::vector<int> calls(tasks);
  std::vector<std::atomic<bool>> is_busy(std::min<std::int64_t>(threads, tasks));
  parallel_for(threads, tasks, [&](std::int64_t task, int worker) {
    ASSERT_LT(worker, std::ssize(is_busy));
    EXPECT_FALSE(is_busy[worker].exchange(true));
    ++calls[task];
    if (task % 61 == 7) std::this_thread::yield();
    is_busy[worker] = false;
  });
  ASSERT_THAT(calls, Each(1));
}

// On a new thread, whose team is at its full size.
template <class Body>
void on_all_workers(int threads, const Body& body) {
  std::latch all_began(threads);
  parallel_for(threads, threads, [&](std::int64_t, int worker) {
    all_began.arrive_and_wait();
    body(worker);
  });
}

TEST(ParallelFor, RunsEachTaskOnceWhateverTheLoopBefore) {
  for (int round = 0; round < 3000; ++round) expect_sound_loop(1 + round % 7, round % 23);
  expect_sound_loop(100, 1000);
}

TEST(ParallelFor, ALoopWithinATaskIsSerial) {
  std::atomic<int> calls = 0;
  std::jthread([&] {
    on_all_workers(2, [&](int) {
      parallel_for(4, 50, [&, outer = std::this_thread::get_id()](std::int64_t, int worker) {
        if (worker == 0 && std::this_thread::get_id() == outer) ++calls;
      });
    });
  }).join();
  EXPECT_EQ(calls, 100);
}

TEST(ParallelFor, DoesNotWaitForAThreadThatIsNotRunning) {
  static std::atomic<bool> is_held;
  is_held = false;
  const auto earlier = std::signal(SIGUSR1, [](int) {
    for (is_held = true; is_held;) ::usleep(1000);
  });
  std::vector<int> workers(100, -1);
  std::jthread([&] {
    pthread_t helper{};
    on_all_workers(2, [&](int worker) {
      if (worker == 1) helper = ::pthread_self();
    });
    ::pthread_kill(helper, SIGUSR1);
    while (!is_held) std::this_thread::yield();
    parallel_for(2, 100, [&](std::int64_t task, int worker) { workers[task] = worker; });
    is_held = false;
  }).join();
  std::signal(SIGUSR1, earlier);
  EXPECT_THAT(workers, Each(0));
}

TEST(ParallelForDeathTest, WorksInTheChildOfAFork) {
  const auto in_child = [] {
    on_all_workers(2, [](int) {});
    ::_exit(0);
  };
  std::jthread([&] {
    on_all_workers(2, [](int) {});
    EXPECT_EXIT(in_child(), ::testing::ExitedWithCode(0), "");
  }).join();
}

// ctest also runs this with OMP_PROC_BIND.
TEST(ParallelFor, EveryThreadMayUseAllTheCores) {
  const auto count = [] {
    cpu_set_t mask;
    ::sched_getaffinity(0, sizeof mask, &mask);
    return CPU_COUNT(&mask);
  };
  std::vector<int> cores(4, count());
  std::jthread([&] { on_all_workers(3, [&](int worker) { cores[worker] = count(); }); }).join();
  EXPECT_THAT(cores, Each(std::ssize(allowed_cores())));
}

// The team's size after each of some stretches of 20 ms.
std::vector<int> sizes(TeamLimit& limit, int threads, int stretches, Contention contention = {}) {
  contention.time = 20ms;
  std::vector<int> all(stretches);
  for (int& size : all) {
    limit.update(threads, contention);
    size = limit.applied_to(threads);
  }
  return all;
}

Contention losing(double cores) { return {.preempted = cores, .waiting = 64, .shortfall = 64}; }

TEST(TeamLimit, GivesUpTheLostCoresAndTakesThemBack) {
  TeamLimit limit;
  EXPECT_THAT(sizes(limit, 64, 2, losing(0.5)), ElementsAre(64, 63));
  EXPECT_THAT(sizes(limit, 64, 1, losing(31)), ElementsAre(32));
  EXPECT_THAT(sizes(limit, 64, 8), ElementsAre(32, 33, 35, 39, 47, 63, 64, 64));
  EXPECT_THAT(sizes(limit, 2, 3, losing(1)).back(), 1);
}

TEST(TeamLimit, TriesRarelyWhileTheCoresStayTaken) {
  TeamLimit limit;
  int tries = 0;
  for (int stretch = 0; stretch < 1000; ++stretch) {
    const bool is_trying = limit.applied_to(2) == 2;
    tries += is_trying ? 1 : 0;
    sizes(limit, 2, 1, losing(is_trying ? 0.5 : 0));
  }
  EXPECT_LT(tries, 50);
  EXPECT_EQ(sizes(limit, 2, 30).back(), 2);
}

TEST(TeamLimit, IgnoresPreemptionThatFewerThreadsWouldNotCure) {
  TeamLimit limit;
  EXPECT_THAT(sizes(limit, 2, 3, losing(0.2)), Each(2));
  EXPECT_THAT(sizes(limit, 2, 3, {.preempted = 1, .waiting = 0.1, .shortfall = 1}), Each(2));
  EXPECT_THAT(sizes(limit, 2, 3, {.preempted = 1, .waiting = 1, .shortfall = 0.1}), Each(2));
}

}  // namespace
}  // namespace reel::kernels::cpu
