#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include "reel/kernels/detail/function_ref.h"

#include "cpu/runtime/contention.h"

namespace reel::kernels::cpu {

/// The threads that help one thread, its owner, with its tasks.
///
/// A parallel region for each kernel would end in a barrier, where all wait for a thread that the
/// scheduler has set aside, even if it has nothing to do. So the helpers stay in one region for the
/// team's life, and the owner stays outside it: it waits only for tasks that a helper has begun.
class ThreadTeam {
 public:
  using Body = FunctionRef<void(std::int64_t, int)>;

  /// `threads` counts the owner, and is at least 2.
  explicit ThreadTeam(int threads);
  ~ThreadTeam();
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;

  int threads() const { return static_cast<int>(shares_.size()); }

  /// For the owner: parallel_for, on at most threads() threads.
  void run(int threads, std::int64_t tasks, Body body) noexcept;

 private:
  /// The tasks of a share that nobody has begun. Whoever takes one holds the kernel open, and only
  /// then may read the rest of the share.
  struct Offer {
    std::uint64_t tasks : 48 = 0;
    std::uint64_t workers : 16 = 0;  // those below this number have scratch memory for them
  };

  /// Each worker starts on its own stretch of the tasks, and helps with the others' when that is
  /// done. So kernel after kernel, a core finds the same rows of a batch in its own caches.
  struct alignas(64) Share {
    std::atomic<Offer> offer;
    std::int64_t end = 0;
    std::optional<Body> body;
    std::atomic<std::uint32_t> is_asleep = 0;  // its worker; a futex
  };

  void help(int worker);
  void work(int worker, int workers);
  template <class Ready>
  void wait_until(int worker, const Ready& ready);
  void wake(int first, int end);

  std::vector<Share> shares_;  // one for each worker; the owner is worker 0
  std::atomic<bool> is_stopping_ = false;
  alignas(64) std::atomic<std::int64_t> unfinished_ = 0;
  alignas(64) ContentionMonitor monitor_;
  std::thread host_;  // opens the region
};

}  // namespace reel::kernels::cpu
