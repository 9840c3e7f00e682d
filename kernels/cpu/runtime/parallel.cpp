#include "cpu/runtime/parallel.h"

#include <memory>
#include <tuple>

#include <omp.h>
#include <pthread.h>

#include "reel/core/progress_hook.h"
#include "reel/kernels/scrambled_tasks.h"

#include "cpu/runtime/flush_denormals.h"
#include "cpu/runtime/thread_team.h"

namespace reel::kernels::cpu {
namespace {

// Of this thread's team. It outlives the team, and reading it never allocates.
enum class State : std::uint8_t { absent, free, busy };
thread_local State state = State::absent;
thread_local bool is_scrambled = false;

struct EndTeam {
  void operator()(ThreadTeam* team) const {
    state = State::busy;  // for kernels that run while the thread ends
    delete team;
  }
};
thread_local std::unique_ptr<ThreadTeam, EndTeam> team;

// The child of a fork has none of the helpers, and so can neither use nor end them.
[[gnu::constructor]] void forget_team_after_fork() {
  ::pthread_atfork(nullptr, nullptr, [] {
    if (state == State::free) std::ignore = team.release();
  });
}

// As in OpenMP, a loop within a task or within the program's own parallel region is serial.
bool is_nested() { return state == State::busy || omp_in_parallel() != 0; }

}  // namespace

void stay_serial() { state = State::busy; }

void parallel_for(int threads, std::int64_t tasks, FunctionRef<void(std::int64_t, int)> body) {
  if (threads <= 1 || tasks <= 1 || is_nested()) {
    const FlushDenormals flush;
    ProgressHook* const hook = this_thread_state.progress_hook;
    for (std::int64_t task = 0; task < tasks; ++task) {
      body(task, 0);
      if (hook != nullptr) hook->poll();
    }
    return;
  }
  if (is_scrambled) {
    const FlushDenormals flush;
    const ScopedValue nested(state, State::busy);
    for (std::int64_t task = tasks - 1; task >= 0; --task) body(task, int(task % threads));
    return;
  }
  if (!team || team->threads() < threads) team.reset(new ThreadTeam(threads));
  state = State::busy;
  team->run(threads, tasks, body);
  state = State::free;
}

}  // namespace reel::kernels::cpu

reel::checks::ScrambledTasks::ScrambledTasks() { kernels::cpu::is_scrambled = true; }
reel::checks::ScrambledTasks::~ScrambledTasks() { kernels::cpu::is_scrambled = false; }
