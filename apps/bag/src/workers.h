// A worker is a thread that trains one member after another. This is how many there are, what each
// begins with, and how they share a process's cores.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "reel/bag/bagging.h"
#include "reel/core/stopwatch.h"

namespace reel::bagging {

/// What a rank can take on.
struct Capacity {
  /// Those that run at full speed together, and go on until all members are dealt.
  int workers = 1;
  /// Those that there is memory for besides. Each trains one member, and takes turns with the rest.
  int extra_workers = 0;
};

/// The members that each rank's workers begin with. Every rank works this out for itself, so none
/// waits for its first work.
///
/// 15 members in 2 workers would take 8 rounds, and leave a core idle in the last. So the remainder
/// joins the first round in extra workers: 3 members take turns on the 2 cores, and all is done
/// in 7.5.
std::vector<std::vector<std::int64_t>> first_round(std::span<const std::int64_t> members,
                                                   std::span<const Capacity> ranks);

/// Shares cores among workers. Fewer workers than cores get several each, and those of a worker
/// that leaves; more workers than cores take turns.
class Cores {
 public:
  Cores(int count, int workers);

  /// A worker's claim, from its first work to its last. Making it waits for a turn.
  class CoreLease {
   public:
    CoreLease(Cores& cores, int worker);
    ~CoreLease();
    CoreLease(const CoreLease&) = delete;
    CoreLease& operator=(const CoreLease&) = delete;

    /// Call it between steps. Now and then it lets those that wait go first. Returns the number of
    /// threads that the worker may use.
    int threads();

   private:
    void take_turn(std::unique_lock<std::mutex>& lock);

    Cores& cores_;
    int worker_;
    int threads_ = 1;
    Stopwatch turn_;
  };

 private:
  int count_;
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::vector<int> workers_;  // that have not left
  std::int64_t turns_asked_ = 0, turns_ended_ = 0;
};

/// Calls `work` for each worker, side by side, and returns when all are done. It must not throw.
/// `wide` tells that workers have more than a core each.
void run_workers(BaggingBackend backend, int workers, bool wide,
                 const std::function<void(int)>& work);

}  // namespace reel::bagging
